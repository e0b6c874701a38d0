// Tests that the debugger's tracing instrumentation changes neither the schedule nor the result of a run.

#include "features/debugger/recording.hpp"
#include "features/kernel-tests/test_file.hpp"
#include "runtime/observer.hpp"
#include "simulator/io/files.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/schedule_factory.hpp"
#include "tests/support/launches.hpp"

namespace clsim::debugger {
namespace {

/// Limits the corpus to a few seconds. A run that reaches the limit must stop at the same point with tracing.
constexpr std::uint64_t kMaxSteps = 300;
constexpr std::uint64_t kMaxItemCount = 512;

/// The order of the accesses, barrier arrivals and polls of a run, and its JSON report.
class ExecutionTrace final : public Observer {
public:
  ExecutionTrace(const Launch& launch, const RunOptions& options) : finished(launch.clone()) {
    const std::array<Observer*, 1> observers = {this};
    report = renderJson(makeReport(finished, run(finished, options, {.observers = observers})));
  }

  void onAccess(const Access& access) override { addStep(access.item, *access.site, access.offset); }
  void onArrival(ItemId item, const Site& site) override { addStep(item, site, 0); }
  void onSpin(ItemId item, const Site& latch, bool sleeps) override { addStep(item, latch, sleeps ? 1 : 0); }

  Launch finished;
  std::vector<std::tuple<ItemId, std::uint32_t, std::uint32_t, std::uint64_t>> steps;
  std::string report;

private:
  void addStep(ItemId item, const Site& site, std::uint64_t detail) {
    steps.emplace_back(item, site.getLocation().line, site.getLocation().column, detail);
  }
};

void expectSameBuffers(const Recording& recording, const Launch& finished) {
  constexpr std::uint32_t kComparedByteCount = 512;
  for (std::size_t i = 0; i < finished.arguments.size(); ++i) {
    const BufferArgument* buffer = findBuffer(finished.arguments[i]);
    if (buffer == nullptr || !buffer->memory)
      continue;
    const MemoryLocation start =
        recording.getObjects().locate({}, {recording.getKernel().parameterObjects[i]});
    for (std::uint64_t byte = 0; byte < std::min<std::uint64_t>(buffer->memory->size(), kComparedByteCount);
         ++byte)
      ASSERT_EQ(recording.getMemoryByte(start, byte, recording.getLastIndex()),
                (LoggedByte{std::to_integer<std::uint8_t>(buffer->memory->getBytes()[byte]),
                            buffer->memory->isInitialized(byte, 1)}))
          << "byte " << byte << " of argument " << i;
  }
}

LaunchRequest makeLimitedRequest(const TestCase& test) {
  const TestLaunch& launch = test.launches.front();
  LaunchRequest request = openRequest(launch.source);
  request.directory = getParentDirectory(test.file);
  for (const auto& [name, values] : launch.options)
    for (const std::string& value : values)
      setOption(request, name, value);
  request.values.assign(launch.values.begin(), launch.values.end());
  request.options.maxSteps = std::min(request.options.maxSteps, kMaxSteps);
  return request;
}

TEST(Tracing, PreservesScheduleAndResultOfEveryCase) {
  unsigned comparedCount = 0;
  for (const TestCase& test : loadTests(std::array{getProjectPath("tests/cases")})) {
    if (test.launches.size() != 1 || test.isProperty() || !test.launches.front().inputs.empty())
      continue;
    SCOPED_TRACE(test.getLabel());
    PreparedLaunch prepared = prepareRequest(makeLimitedRequest(test));
    if (getVolume(prepared.launch.range.global) > kMaxItemCount)
      continue;
    inferBufferSizes(prepared);
    Launch traced = prepared.launch;
    traced.program = traced.program.withInstrumentation(Instrumentation::Tracing);
    RunOptions options = prepared.request.options;
    for (const std::optional<Schedule> schedule :
         {options.schedule, {Schedule::Random}, {Schedule::Adversarial}}) {
      options.schedule = schedule;
      const ExecutionTrace baseline(prepared.launch, options);
      const ExecutionTrace instrumented(traced, options);
      EXPECT_TRUE(baseline.steps == instrumented.steps);
      EXPECT_EQ(baseline.report, instrumented.report);
      expectSameBuffers(Recording(prepared.launch, options), baseline.finished);
    }
    ++comparedCount;
  }
  EXPECT_GE(comparedCount, 150U);
  RecordProperty("compared", static_cast<int>(comparedCount));
}

} // namespace
} // namespace clsim::debugger

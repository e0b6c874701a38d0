// The engine and the thread count never change a result. That is most at risk in a launch with findings, so
// these kernels have a bug of every kind. CLSIM_FIRST_SEED and CLSIM_SEEDS select another batch.

#include "tests/support/seeded_bugs.hpp"

#include "simulator/executable.hpp"
#include "simulator/report/json.hpp"
#include "simulator/schedule_factory.hpp"
#include "tests/support/launches.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clsim::test {

namespace {

struct EngineConfig {
  Engine engine; ///< Auto is forced to switch engines in mid-launch.
  std::uint32_t threadCount;
};

constexpr std::array<EngineConfig, 7> kOtherConfigs = {{{Engine::Auto, 1},
                                                        {Engine::Auto, 7},
                                                        {Engine::Interpreter, 2},
                                                        {Engine::Interpreter, 7},
                                                        {Engine::Jit, 1},
                                                        {Engine::Jit, 2},
                                                        {Engine::Jit, 7}}};

LaunchReport runInConfig(const PreparedLaunch& prepared, EngineConfig config) {
  RunOptions options = prepared.request.options;
  options.engine = config.engine;
  options.threads = config.threadCount;
  RunRequest request;
  if (config.engine == Engine::Auto)
    request.switchEngineAfter = 1;
  const Launch launch = prepared.launch.clone();
  return makeReport(launch, run(launch, options, request));
}

LaunchReport runObserved(const PreparedLaunch& prepared, Engine engine) {
  RunOptions options = prepared.request.options;
  options.engine = engine;
  const Launch launch = prepared.launch.clone();
  return makeReport(launch, run(launch, options, {.policy = resolveSchedule(launch, options)().get()}));
}

void expectConfigWasUsed(const RunStatistics& statistics, EngineConfig config, bool onDefaultDevice) {
  EXPECT_LE(statistics.maxThreadCount, config.threadCount);
  if (config.engine == Engine::Interpreter)
    EXPECT_FALSE(statistics.usedJit || statistics.usedGroupLoops || statistics.usedSequentialFastPath);
  if (!onDefaultDevice)
    return;
  EXPECT_EQ(statistics.usedJit, config.engine != Engine::Interpreter);
  EXPECT_EQ(statistics.switchedEngine, config.engine == Engine::Auto);
  EXPECT_EQ(statistics.maxThreadCount, config.threadCount);
}

using EveryEngineConfig = testing::TestWithParam<SeededBug>;

TEST_P(EveryEngineConfig, GivesSameJson) {
  const SeededBug& bug = *std::ranges::find(getSeededBugs(), GetParam().name, &SeededBug::name);
  const std::uint64_t firstSeed = getEnvironmentNumber("CLSIM_FIRST_SEED", 0);
  const std::uint64_t seedCount = getEnvironmentNumber("CLSIM_SEEDS", bug.kind ? 4 : 40);
  std::set<std::pair<bool, bool>> paths; // Whether it used group loops, and the sequential fast path.
  for (std::uint64_t seed = firstSeed; seed < firstSeed + seedCount; ++seed) {
    const auto [source, range, device, options] = generateLaunch(seed, bug);
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, options, source));
    const PreparedLaunch prepared = prepareSource(source, options);
    const LaunchReport reference = runInConfig(prepared, {Engine::Interpreter, 1});
    const std::vector<Finding>& findings = reference.result.findings;
    const std::string expected = renderJson(reference);
    ASSERT_TRUE(bug.kind ? std::ranges::count(findings, *bug.kind, &Finding::kind) > 0 : findings.empty())
        << expected.substr(0, 2000);

    for (const EngineConfig& config : kOtherConfigs) {
      SCOPED_TRACE(fmt::format("engine {}, {} threads", static_cast<int>(config.engine), config.threadCount));
      // Race candidates from the previous launch would force a single-threaded execution.
      prepared.launch.program.getExecutable(prepared.launch.kernel).setLastRaceCandidates({});
      const LaunchReport report = runInConfig(prepared, config);
      ASSERT_EQ(renderJson(report), expected);
      expectConfigWasUsed(report.result.statistics, config, seed % 2 == 0);
      if (config.engine == Engine::Jit)
        paths.emplace(report.result.statistics.usedGroupLoops,
                      report.result.statistics.usedSequentialFastPath);
    }
    ASSERT_EQ(renderJson(runInConfig(prepared, {Engine::Jit, 1})), expected);
    // A new program, whose code comes from the disk cache.
    ASSERT_EQ(renderJson(runInConfig(prepareSource(source, options), {Engine::Jit, 1})), expected);
    for (const Engine engine : {Engine::Interpreter, Engine::Jit})
      ASSERT_EQ(renderJson(runObserved(prepared, engine)), expected);
  }
  if (!bug.kind && seedCount >= 40)
    EXPECT_EQ(paths.size(), 4);
}

INSTANTIATE_TEST_SUITE_P(ThreadsAndEngines, EveryEngineConfig,
                         testing::ValuesIn(getSeededBugs().begin(), getSeededBugs().end()),
                         [](const testing::TestParamInfo<SeededBug>& row) {
                           return std::string(row.param.name);
                         });

TEST(SeededBugs, CoverEveryFindingKindOfSingleLaunch) {
  using enum FindingKind;
  const std::set<FindingKind> unseededKinds = {ScheduleDependent, Reordering, Api,        QueueRace, HostRace,
                                               ArgumentLayout,    Leak,       WrongValue, NotANumber};
  for (const FindingKindInfo& row : kFindingKinds)
    EXPECT_EQ(std::ranges::count(getSeededBugs(), std::optional(row.kind), &SeededBug::kind) == 0,
              unseededKinds.contains(row.kind))
        << row.name;
}

} // namespace
} // namespace clsim::test

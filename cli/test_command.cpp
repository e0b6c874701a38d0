// `clsim test`: runs TOML test files, in the simulator or on a real device.

#include "cli/launch_flags.hpp"
#include "cli/terminal.hpp"
#include "features/gpu-diff/device_launch.hpp"
#include "features/gpu-diff/devices/device.hpp"
#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

namespace clsim::cli {
namespace {

/// Simulates `prepared`, then runs it on `device`. A launch that could hang the device or corrupt its memory
/// is not run there; its findings fail the test.
RunResult runTestOnDevice(const DeviceInfo& device, const PreparedLaunch& prepared) {
  Launch launch = prepared.launch;
  RunResult simulated =
      run(launch.clone(), prepared.request.options, {.control = {&installInterruptHandler()}});
  setInferredSizes(launch, simulated.inferredSizes);
  if (simulated.status != RunStatus::Completed)
    return simulated;
  if (const std::optional<std::string> hazard =
          findDeviceHazard(launch, prepared.request.options, simulated)) {
    if (simulated.hasErrors())
      return simulated;
    throw DeviceError("not sent to the device: clsim found " + *hazard);
  }
  const DeviceRun deviceRun =
      runOnDevice(device, makeDeviceJob(launch, prepared.request.getBuildRequests()[0]));
  if (deviceRun.status != DeviceRun::Status::Completed)
    throw DeviceError(deviceRun.failure);
  storeOutputs(deviceRun.outcomes[0].outputs, launch);
  return {.printfOutput = deviceRun.outcomes[0].outputs.printed,
          .wasWritten = simulated.wasWritten,
          .inferredSizes = simulated.inferredSizes};
}

class TestCommand : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.operands.add("PATH", "", paths_, "Test files, or directories of them");
    syntax.add("filter", "TEXT", filter_, "Run only the tests whose 'file: name' contains this");
    syntax.add(
        "shard", "I/N", [this](const std::string& text) { shard_ = parseShard(text); },
        "Run shard I of N of the tests");
    syntax.add("jobs", "N", maxJobCount_, "Tests to run at once (default: all cores)");
    outputFiles_ = &syntax.outputs;
    syntax.addOutput("junit", junitPath_, "Also write the results as JUnit XML");
    syntax.addOutput("coverage", coveragePath_, "Write the lines and branches that were reached, for lcov");
    syntax.addSwitch("update", shouldUpdate_, "First record each @FILE that a test expects");
    syntax.add(
        "device", "PART-OF-NAME",
        [this](const std::string& name) { deviceName_ = name == "any" ? "" : name; },
        "Run on a real device instead; 'any' takes the first GPU");
    syntax.addSwitch("list", listsOnly_, "Only list the tests");
    syntax.addSwitch("verbose", isVerbose_, "Also list the tests that pass");
    overrides_.declareOptions(syntax, {OptionTopic::Build, OptionTopic::Behavior, OptionTopic::Performance});
  }

  CommandResult execute() override {
    const std::vector<TestCase> tests = selectTests();
    if (listsOnly_) {
      for (const TestCase& test : tests)
        print(escapeControlCharacters(test.getLabel()) + "\n");
      return {};
    }
    outputFiles_->check();
    if (deviceName_ && !coveragePath_.empty())
      throw InputError("--coverage cannot be combined with --device, since a device reports no coverage");

    const unsigned jobCount = getJobCount();
    TestRunner runner(makeRunnerOptions(jobCount > 1 && tests.size() > 1));
    if (shouldUpdate_)
      for (const std::string& file : runner.updateExpectedFiles(tests))
        print(fmt::format("recorded {}\n", escapeControlCharacters(file)));

    ProgressBar progressBar("tests");
    std::uint64_t doneCount = 0;
    const std::vector<TestVerdict> verdicts =
        runner.runAllTests(tests, jobCount, [&](const TestVerdict& verdict) {
          if (verdict.hasFailed() || isVerbose_) {
            progressBar.clear();
            print(renderVerdict(verdict, getStdoutStyle()));
          }
          progressBar.update(++doneCount, tests.size());
        });
    progressBar.clear();
    if (wasInterrupted())
      print(
          fmt::format("interrupted, with {} not run\n", formatCount(tests.size() - verdicts.size(), "test")));
    print(renderTestSummary(verdicts));
    outputFiles_->check(); // Running the tests has read more input files.
    if (!junitPath_.empty() && !wasInterrupted())
      writeFile(junitPath_, renderJUnit(verdicts));
    if (!coveragePath_.empty() && !wasInterrupted())
      writeFile(coveragePath_, runner.getCoverage().toLcov());
    return combineVerdicts(verdicts);
  }

private:
  [[nodiscard]] std::vector<TestCase> selectTests() const {
    std::vector<TestCase> tests = loadTests(paths_);
    std::erase_if(tests,
                  [&](const TestCase& test) { return test.getLabel().find(filter_) == std::string::npos; });
    if (tests.empty())
      throw InputError(fmt::format("no test has {} in its name; --list shows the names", quote(filter_)));
    std::vector<TestCase> shardTests;
    for (std::size_t i = 0; i < tests.size(); ++i)
      if (shard_.contains(i))
        shardTests.push_back(std::move(tests[i]));
    return shardTests;
  }

  [[nodiscard]] unsigned getJobCount() const {
    LaunchRequest request;
    overrides_.applyTo(request);
    const std::uint64_t limit = maxJobCount_ != 0 ? maxJobCount_ : request.options.threads;
    return limit != 0 ? static_cast<unsigned>(std::min<std::uint64_t>(limit, 1024))
                      : std::thread::hardware_concurrency();
  }

  [[nodiscard]] TestRunnerOptions makeRunnerOptions(bool isParallel) const {
    TestRunnerOptions runnerOptions{.interrupt = &installInterruptHandler(),
                                    .style = getStdoutStyle(),
                                    .usesSingleThread = isParallel,
                                    .measuresCoverage = !coveragePath_.empty()};
    runnerOptions.adjustRequest = [this](LaunchRequest& request) { overrides_.applyTo(request); };
    if (deviceName_) {
      const DeviceInfo device = selectDevice(listDevices(), *deviceName_);
      print(fmt::format("on {}\n", escapeControlCharacters(device.name)));
      runnerOptions.runOnDevice = [device](const PreparedLaunch& prepared) {
        return runTestOnDevice(device, prepared);
      };
    }
    return runnerOptions;
  }

  const OutputFiles* outputFiles_ = nullptr;
  std::vector<std::string> paths_;
  std::string filter_;
  Shard shard_;
  std::uint64_t maxJobCount_ = 0;
  std::string junitPath_;
  std::string coveragePath_;
  std::optional<std::string> deviceName_;
  bool shouldUpdate_ = false;
  bool listsOnly_ = false;
  bool isVerbose_ = false;
  LaunchFlags overrides_;
};

const CommandRegistration<TestCommand> kTest("test", "Run test files, or directories of them", R"(
clsim test tests/
clsim test tests/ --filter reduce --warp 32
clsim test tests/ --shard 2/4 --junit results.xml
clsim test tests/ --device nvidia)");

} // namespace
} // namespace clsim::cli

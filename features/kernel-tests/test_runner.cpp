#include "features/kernel-tests/test_runner.hpp"

#include "features/check/check.hpp"
#include "features/kernel-tests/assertions.hpp"
#include "features/search/parallel.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/verdict/finalize.hpp"

#include <algorithm>
#include <future>
#include <set>
#include <thread>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Returns why `test` cannot run on a real device, or "". A device gives no guarantees for a buggy kernel,
/// and its schedule cannot be selected.
std::string getDeviceSkipReason(const TestCase& test) {
  const Expectation& expected = test.expected;
  if (test.isProperty())
    return "it is a property test, whose generated launches could harm a device\n";
  if (!expected.findings.empty() || !expected.allowedKinds.empty() ||
      expected.status.value_or(RunStatus::Completed) != RunStatus::Completed)
    return "it expects findings, which a device does not report\n";
  for (const TestLaunch& launch : test.launches)
    for (const char* option : {"schedule", "choices", "assume-lockstep", "checks"})
      if (launch.options.contains(option))
        return fmt::format("it sets '{}', which a device does not support\n", option);
  return "";
}

/// Returns the failure and the gaps of `runResult`. Drops the gap for an unfinished launch if the test
/// expects a status, or a finding explains why the launch stopped.
CommandResult getTestResult(const TestCase& test, const CommandResult& runResult) {
  const auto stopsLaunch = [](const Finding& finding) {
    using enum FindingKind;
    return finding.kind == Deadlock || finding.kind == StepLimit || finding.kind == BarrierDivergence;
  };
  CommandResult result{.gaps = runResult.gaps, .failure = runResult.failure};
  if (test.expected.status || std::ranges::any_of(runResult.findings, stopsLaunch))
    std::erase_if(result.gaps, [](const Gap& gap) { return gap.kind == GapKind::UnfinishedLaunch; });
  return result;
}

bool haveSameLines(std::string_view first, std::string_view other) {
  std::vector<std::string_view> lines = split(first, "\n");
  std::vector<std::string_view> others = split(other, "\n");
  std::ranges::sort(lines);
  std::ranges::sort(others);
  return lines == others;
}

} // namespace

/// Runs the launches of a test in order, under one schedule.
class TestRunner::LaunchSequence {
public:
  LaunchSequence(TestRunner& runner, const TestCase& test, std::string_view schedule = {})
      : runner_(runner), test_(test), schedule_(schedule) {}

  LaunchReport run(std::span<const TestLaunch> launches, bool onDevice) {
    std::set<std::string> unusedArguments;
    for (const auto& value : launches[0].sharedValues)
      unusedArguments.insert(value.first);
    for (const TestLaunch& launch : launches) {
      PreparedLaunch prepared = prepareLaunch(launch);
      for (const Parameter& parameter : prepared.launch.getSignature().parameters)
        unusedArguments.erase(parameter.name);
      launch_ = prepared.launch;
      addLaunchResult(prepared,
                      onDevice ? makeReport(prepared, prepared.launch, runner_.options_.runOnDevice(prepared))
                               : runSimulation(prepared));
      if (report_.result.status != RunStatus::Completed)
        return std::move(report_);
    }
    if (!unusedArguments.empty() && launches.data() == test_.launches.data())
      throw InputError(fmt::format("args: no launch has a parameter {}", quote(*unusedArguments.begin())));
    return std::move(report_);
  }

  /// Returns the finalized findings and gaps of the launches that produced `report`.
  CommandResult finalize(const LaunchReport& report, const LaunchReport* reference = nullptr) {
    if (reference != nullptr && report.result.status == RunStatus::Completed)
      compareWithReference(*reference, report, *launch_, test_.expected.tolerance, result_);
    finalizeFindings(result_, runner_.getFinalizeOptions(test_, lastRequest_));
    return std::move(result_);
  }

  /// Returns whether the test or the command line set the schedule.
  [[nodiscard]] bool hasExplicitSchedule() const {
    return lastRequest_.options.schedule || !lastRequest_.options.choices.empty();
  }
  [[nodiscard]] Schedule getSchedule() const { return resolveDeviceModel(lastRequest_.options).schedule; }

  [[nodiscard]] std::string getReproCommand() const {
    if (test_.launches.size() == 1 && test_.launches[0].inputs.empty() && !lastRequest_.file.empty())
      return formatCommand(runner_.options_.runOnDevice ? "diff" : "run", lastRequest_);
    return joinShellArgs(
        std::vector<std::string>{"clsim", "test", test_.file, "--filter=" + test_.getLabel()});
  }

private:
  LaunchReport runSimulation(const PreparedLaunch& prepared) {
    // Measure only under the test's own schedule, so that lines are not counted repeatedly.
    const RunControl control{runner_.options_.interrupt};
    if (runner_.options_.measuresCoverage && schedule_.empty()) {
      Coverage coverage;
      measureCoverage(prepared.launch, prepared.request.options, control, coverage);
      const std::scoped_lock lock(runner_.coverageMutex_);
      runner_.coverage_.add(coverage);
    }
    return runAndReport(prepared, control);
  }

  PreparedLaunch prepareLaunch(const TestLaunch& launch) {
    LaunchRequest request = runner_.buildRequest(test_, launch);
    if (!schedule_.empty())
      setOption(request, "schedule", schedule_);
    request.boundArguments = buffers_;
    lastRequest_ = request;

    if (runner_.options_.usesSingleThread && request.options.threads == 0)
      request.options.threads = 1;
    const Program program = runner_.getOrCompileProgram(request);
    const KernelSignature& kernel = program.getKernel(request.kernel);
    for (const Parameter& parameter : kernel.parameters)
      if (const auto shared = launch.sharedValues.find(parameter.name);
          shared != launch.sharedValues.end() && !launch.values.contains(parameter.name) &&
          !buffers_.contains(parameter.name))
        request.values.emplace_back(*shared);
    lastRequest_.values = request.values;

    PreparedLaunch prepared = prepareRequest(request, program);
    // Launches of one program share its program-scope variables, as they do in a host program.
    prepared.launch.program =
        instances_.try_emplace(&program.getKernels(), prepared.launch.program).first->second;
    if (test_.launches.size() > 1 && prepared.hasAutoSizedArguments())
      throw InputError(
          fmt::format("in a test of several launches, every pointer of '{}' needs a value", kernel.name));
    return prepared;
  }

  void addLaunchResult(const PreparedLaunch& prepared, LaunchReport report) {
    result_.add(makeCommandResult(prepared, report));
    for (BufferView& view : report.buffers) {
      // An alias (`same:`) does not replace the buffer that was created under its name.
      const std::string* value = prepared.request.findValue(view.name);
      if (value != nullptr && value->starts_with("same:") && buffers_.contains(view.name))
        continue;
      buffers_[view.name] =
          prepared.launch.arguments[getParameterIndex(prepared.launch.getSignature(), view.name)];
      std::erase_if(report_.buffers, [&](const BufferView& old) { return old.name == view.name; });
      report_.buffers.push_back(std::move(view));
    }
    report_.kernel = report.kernel;
    report_.range = report.range;
    report_.result.status = report.result.status;
    report_.result.statistics = report.result.statistics;
    report_.result.printfOutput += report.result.printfOutput;
    report_.result.suppressedCount += report.result.suppressedCount;
    std::ranges::move(report.result.findings, std::back_inserter(report_.result.findings));
  }

  TestRunner& runner_;
  const TestCase& test_;
  std::string_view schedule_;
  LaunchRequest lastRequest_;
  std::map<std::string, Argument, std::less<>> buffers_;
  std::map<const void*, Program> instances_; ///< By compiled program; they hold program-scope variables.
  std::optional<Launch> launch_;             ///< The most recent launch.
  LaunchReport report_;
  CommandResult result_;
};

LaunchRequest TestRunner::buildRequest(const TestCase& test, const TestLaunch& launch) const {
  LaunchRequest request = openRequest(launch.inputs.empty() ? launch.source : launch.inputs);
  if (!launch.inputs.empty() && !launch.source.empty()) {
    request.units.resize(1);
    replaceSource(request, launch.source);
  }
  request.directory = getParentDirectory(test.file);
  for (const auto& [name, values] : launch.options)
    for (const std::string& value : values)
      setOption(request, name, value);
  if (options_.adjustRequest) {
    request.directory = "";
    options_.adjustRequest(request);
    request.directory = getParentDirectory(test.file);
  }
  request.values.assign(launch.values.begin(), launch.values.end());
  return request;
}

FinalizeOptions TestRunner::getFinalizeOptions(const TestCase& test, const LaunchRequest& request) const {
  // Skip triage for expected findings, because they are not displayed.
  const auto getLevel = [&expected = test.expected](const Finding& finding) {
    const bool isShown = finding.severity == Severity::Error &&
                         std::ranges::count(expected.allowedKinds, finding.kind) == 0 &&
                         std::ranges::count(expected.findings, finding.kind, &ExpectedFinding::kind) == 0;
    return isShown ? TriageLevel::EffectAndFixIt : TriageLevel::None;
  };
  return {{{options_.interrupt}, getLevel}, request.options.suppressions};
}

CommandResult TestRunner::runPropertyTest(const TestCase& test) {
  const Expectation& expected = test.expected;
  if (expected.status)
    throw InputError("a property test runs many launches, so it cannot expect a 'status'");
  LaunchRequest request = buildRequest(test, test.launches[0]);
  if (options_.usesSingleThread && request.options.threads == 0)
    request.options.threads = 1;
  const Program program = getOrCompileProgram(request);
  ResultOracle oracle{.tolerance = expected.tolerance};
  if (!expected.buffers.empty() || expected.printed)
    oracle.expectation = [&](const LaunchReport& report) {
      return checkExpectedValues(expected, report, getParentDirectory(test.file));
    };
  if (test.reference) {
    LaunchRequest referenceRequest = buildRequest(test, *test.reference);
    referenceRequest.requirements.clear();
    oracle.reference = {referenceRequest, getOrCompileProgram(referenceRequest)};
  }

  CommandResult result;
  const KernelCheckResult checkResult =
      check(request, program, {.control = {options_.interrupt}}, oracle, result);
  finalizeFindings(result, getFinalizeOptions(test, request));
  if (options_.measuresCoverage) {
    const std::scoped_lock lock(coverageMutex_);
    for (const std::set<SourceRange>* lines : {&checkResult.reached, &checkResult.unreached})
      for (const SourceRange& line : *lines)
        coverage_.files[line.file].lines[line.line] += lines == &checkResult.reached ? 1 : 0;
  }
  result.failure = checkExpectedFindings(expected, result, options_.style);
  return result;
}

Program TestRunner::getOrCompileProgram(const LaunchRequest& request) {
  std::string key;
  for (const BuildRequest& unit : request.getBuildRequests())
    key += fmt::format("{}\n{}\n{} {}\n{}", request.file, unit.fileName, unit.fpContract,
                       joinShellArgs(unit.options), unit.text);
  if (const std::scoped_lock lock(programsMutex_); programs_.contains(key))
    return programs_.at(key);
  Program program = compileRequest(request);

  // Tests run file by file, so older programs are not needed again.
  constexpr std::size_t kMaxCachedProgramCount = 64;
  const std::scoped_lock lock(programsMutex_);
  if (programs_.size() >= kMaxCachedProgramCount)
    programs_.clear();
  return programs_.try_emplace(key, std::move(program)).first->second;
}

LaunchReport TestRunner::runLaunches(const TestCase& test) {
  return LaunchSequence(*this, test).run(test.launches, false);
}

CommandResult TestRunner::runExampleTest(const TestCase& test, std::optional<LaunchSequence>& sequence) {
  const bool onDevice = static_cast<bool>(options_.runOnDevice);
  std::optional<LaunchReport> reference;
  if (test.reference) {
    reference = LaunchSequence(*this, test).run(std::span(&*test.reference, 1), false);
    if (const std::optional<Gap> gap = findReferenceGap(*reference))
      return {.gaps = {*gap}};
  }
  const auto runWithSchedule = [&](std::string_view schedule) {
    LaunchReport report = sequence.emplace(*this, test, schedule).run(test.launches, onDevice);
    if (onDevice && test.expected.printed &&
        haveSameLines(*test.expected.printed, report.result.printfOutput))
      report.result.printfOutput = *test.expected.printed;
    CommandResult result = sequence->finalize(report, reference ? &*reference : nullptr);
    result.failure = checkExpectedValues(test.expected, report, getParentDirectory(test.file)) +
                     checkExpectedFindings(test.expected, result, options_.style);
    if (!result.failure.empty() && !schedule.empty())
      result.failure.insert(0, fmt::format("under the {} schedule, ", schedule));
    return result;
  };
  CommandResult result = runWithSchedule({});
  if (onDevice || !test.expected.findings.empty() || sequence->hasExplicitSchedule())
    return result;
  const bool triedForward = sequence->getSchedule() == Schedule::Forward;
  for (const std::string_view schedule : {"forward", "reverse", "random"})
    if (getExitStatus(getTestResult(test, result)) == ExitStatus::Clean &&
        (schedule != "forward" || !triedForward))
      result = runWithSchedule(schedule);
  return result;
}

TestVerdict TestRunner::runTest(const TestCase& test) {
  TestVerdict verdict{test.file, test.line, test.getLabel()};
  verdict.note = options_.runOnDevice ? getDeviceSkipReason(test) : "";
  verdict.isSkipped = !verdict.note.empty();
  if (verdict.isSkipped)
    return verdict;
  std::optional<LaunchSequence> sequence;
  try {
    verdict.result =
        getTestResult(test, test.isProperty() ? runPropertyTest(test) : runExampleTest(test, sequence));
  } catch (const std::exception& error) {
    verdict.result = makeCommandResult(error);
  }
  if (verdict.hasFailed() && sequence)
    verdict.note = fmt::format("to reproduce: {}\n", escapeControlCharacters(sequence->getReproCommand()));
  return verdict;
}

std::vector<TestVerdict> TestRunner::runAllTests(std::span<const TestCase> tests, unsigned jobCount,
                                                 const std::function<void(const TestVerdict&)>& onFinished) {
  std::vector<TestVerdict> verdicts;
  std::map<std::uint64_t, TestVerdict> pending; // By index, until all earlier tests have finished.
  std::mutex mutex;
  forEachIndex(tests.size(), std::max(jobCount, 1U), [&](std::uint64_t index) {
    TestVerdict verdict = runTest(tests[index]);
    const std::scoped_lock lock(mutex);
    pending.emplace(index, std::move(verdict));
    while (!isInterrupted() && pending.contains(verdicts.size()))
      onFinished(verdicts.emplace_back(std::move(pending.extract(verdicts.size()).mapped())));
    return !isInterrupted();
  });
  return verdicts;
}

std::vector<std::string> TestRunner::updateExpectedFiles(std::span<const TestCase> tests) {
  std::set<std::string> recordedPaths;
  std::vector<std::string> changedPaths;
  for (const TestCase& test : tests) {
    std::map<std::string, std::string> buffersByPath;
    for (const ExpectedBuffer& buffer : test.expected.buffers)
      if (buffer.value.starts_with('@'))
        buffersByPath[joinPath(getParentDirectory(test.file), buffer.value.substr(1))] = buffer.name;
    std::erase_if(buffersByPath, [&](const auto& file) { return recordedPaths.contains(file.first); });
    if (buffersByPath.empty() || test.isProperty())
      continue;
    LaunchSequence sequence(*this, test);
    const LaunchReport report =
        withErrorContext(test.getLabel(), [&] { return sequence.run(test.launches, false); });
    CommandResult result = sequence.finalize(report);
    result.failure = checkExpectedFindings(test.expected, result);
    if (getExitStatus(getTestResult(test, result)) != ExitStatus::Clean)
      continue;
    for (const auto& [path, name] : buffersByPath) {
      recordedPaths.insert(path);
      const std::string bytes = encodeArrayFile(path, report.buffers[getBufferIndex(report.buffers, name)]);
      const bool isInput = isInputFile(path);
      if (fileExists(path) && readFile(path) == bytes)
        continue;
      if (isInput)
        throw InputError(fmt::format("{}: '{}' is an input of the tests, and will not be overwritten",
                                     test.getLabel(), path));
      writeFile(changedPaths.emplace_back(path), bytes);
    }
  }
  return changedPaths;
}

} // namespace clsim

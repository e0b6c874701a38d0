#include "features/gpu-diff/cross_check.hpp"

#include "features/gpu-diff/device_launch.hpp"
#include "features/search/deadline.hpp"
#include "features/search/synthesis/synthesize.hpp"
#include "simulator/executable.hpp"
#include "simulator/request/launch_options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <functional>

namespace clsim {
namespace {

template <class Predicate>
bool callsBuiltin(const Launch& launch, Predicate matches) {
  return std::ranges::any_of(launch.program.getExecutable(launch.kernel).getModel().builtinNames, matches);
}

bool usesRelaxedMath(const DeviceJob& job, const Launch& launch) {
  if (callsBuiltin(launch, [](std::string_view name) {
        return name.starts_with("native_") || name.starts_with("half_") || name.starts_with("fast_");
      }))
    return true;
  return std::ranges::any_of(job.options, [](const std::string& option) {
    return option == "-cl-fast-relaxed-math" || option == "-cl-unsafe-math-optimizations";
  });
}

double computeInputScale(const Launch& launch) {
  double scale = 0;
  for (const BufferView& buffer : makeBufferViews(launch))
    scale = std::max(scale, computeTypicalMagnitude(buffer));
  return scale > 0 ? scale : 1;
}

bool isSameResult(const DeviceOutputs& left, const DeviceOutputs& right) {
  return left.memory == right.memory && comparePrinted(left.printed, right.printed, {.ulps = 0}).matches();
}

ObservedBuffer makeObservedValues(const BufferComparison& buffer) {
  ObservedBuffer observed = toObservedBuffer(buffer.device);
  for (std::uint64_t index = 0; index < observed.values.size(); ++index)
    if (const ScalarValue number = buffer.device[index];
        const ResolvedTolerance* resolved = buffer.findTolerance(number.scalar))
      observed.values[index].absoluteTolerance =
          std::isfinite(number.real()) ? resolved->getMaxAbsoluteError(number.real()) : 0;
  return observed;
}

/// If the user gave no local size, reduces the default to the kernel's work-group size limit on `device`.
void fitLocalSizeToDevice(PreparedLaunch& prepared, const DeviceInfo& device) {
  NDRange& range = prepared.launch.range;
  if (!prepared.request.local.empty() || device.maxKernelGroupSize == 0 ||
      getVolume(range.local) <= device.maxKernelGroupSize)
    return;
  range.local = chooseDefaultLocalSize(prepared.launch.getSignature(), range.global,
                                       {.groupSize = device.maxKernelGroupSize});
  prepared.request.local.assign(range.local.begin(), range.local.begin() + range.dimensions);
}

/// Adds the kernel's sub-group size and work-group size limit to `device`. This needs an extra build, so the
/// driver is queried only if the result can change the launch.
DeviceInfo withKernelInfo(DeviceInfo device, PreparedLaunch prepared) {
  const bool usesSubGroups = callsBuiltin(
      prepared.launch, [](std::string_view name) { return name.find("sub_group") != name.npos; });
  const std::vector<BuildRequest> units = prepared.request.getBuildRequests();
  if (units.size() != 1 || (!usesSubGroups && !prepared.request.local.empty()))
    return device;
  device = inspectKernel(device, makeJobWithoutArguments(prepared.launch, units.front()));
  const Size3 requestedLocalSize = prepared.launch.range.local;
  fitLocalSizeToDevice(prepared, device);
  if (usesSubGroups && prepared.launch.range.local != requestedLocalSize)
    device = inspectKernel(device, makeJobWithoutArguments(prepared.launch, units.front()));
  device.subGroupSize = usesSubGroups ? device.subGroupSize : 0;
  return device;
}

/// Performs the steps of a cross-check, from the simulated run to the verdict.
class DeviceComparator {
public:
  /// Returns the device's outputs with contraction disabled, if they are available.
  using UnfusedOutputProvider = std::function<std::optional<DeviceOutputs>()>;

  DeviceComparator(PreparedLaunch launch, const DeviceInfo& device, const CrossCheckOptions& options)
      : options_(options), userOptions_(launch.request.options), check_{.inputs = std::move(launch)} {
    const std::vector<BuildRequest> units = check_.inputs.request.getBuildRequests();
    if (units.size() != 1)
      throw Unsupported("a program that was linked from several sources cannot be sent to a real device");
    check_.recording.device = device;
    fitLocalSizeToDevice(check_.inputs, device);
    check_.inputs.request.compiledPreset = userOptions_.like;
    getRunOptions() = applyDeviceDefaults(userOptions_, device, check_.inputs.launch);
    inferBufferSizes(check_.inputs, getControl());
    job_ = makeDeviceJob(check_.inputs.launch, units.front());
    check_.tolerance = options.tolerance;
    check_.tolerance.relaxedMath = usesRelaxedMath(job_, check_.inputs.launch);
    check_.tolerance.inputScale = computeInputScale(check_.inputs.launch);
  }

  [[nodiscard]] const DeviceJob& getJob() const { return job_; }
  CrossCheck& getResult() { return check_; }

  /// Simulates the launch. Returns false if the run was interrupted.
  bool runInClsim() {
    check_.report = runSimulation(check_.inputs.launch, getRunOptions());
    return check_.report.result.status != RunStatus::Interrupted;
  }

  void computeVerdict(const UnfusedOutputProvider& getUnfusedOutputs) {
    const DeviceRun& run = check_.recording.run;
    std::vector<const DeviceRun::Outcome*> mismatching;
    for (auto outcome = run.outcomes.begin(); outcome != run.outcomes.end(); ++outcome) {
      OutputComparison comparison = compareOutputs(outcome->outputs, check_.report);
      check_.launchCount += outcome->launchCount;
      check_.distinctResultCount +=
          std::none_of(run.outcomes.begin(), outcome, [&](const DeviceRun::Outcome& earlier) {
            return isSameResult(earlier.outputs, outcome->outputs);
          });
      if (comparison.matches())
        check_.matchingLaunchCount += outcome->launchCount;
      else
        mismatching.push_back(&*outcome);
      if (outcome == run.outcomes.begin() || (!comparison.matches() && mismatching.size() == 1))
        check_.comparison = std::move(comparison);
    }
    if (run.status != DeviceRun::Status::Completed) {
      check_.verdict =
          run.status == DeviceRun::Status::Hung ? DeviceVerdict::DeviceHung : DeviceVerdict::DeviceCrashed;
      return;
    }
    check_.cause = mismatching.empty() ? MismatchCause::None
                                       : findCause(mismatching.front()->outputs, getUnfusedOutputs);
    const bool isToleratedContraction =
        check_.cause == MismatchCause::Contraction && !check_.tolerance.ulps &&
        std::ranges::none_of(check_.comparison.buffers, &BufferComparison::hasIntegerMismatch);
    check_.verdict =
        mismatching.empty() || isToleratedContraction ? DeviceVerdict::Match : DeviceVerdict::Mismatch;
  }

private:
  RunOptions& getRunOptions() { return check_.inputs.request.options; }
  [[nodiscard]] const RunControl& getControl() const { return options_.explain.limits.control; }

  [[nodiscard]] LaunchReport runSimulation(const Launch& initialLaunch, const RunOptions& options) const {
    const Launch launch = initialLaunch.clone();
    return makeReport(check_.inputs, launch, run(launch, options, {getControl()}));
  }

  [[nodiscard]] OutputComparison compareOutputs(const DeviceOutputs& outputs,
                                                const LaunchReport& report) const {
    const std::vector<Parameter>& parameters = check_.inputs.launch.getSignature().parameters;
    OutputComparison comparison{
        .printed = comparePrinted(outputs.printed, report.result.printfOutput, check_.tolerance)};
    for (const BufferView& simulated : report.buffers) {
      const auto index = std::ranges::find(parameters, simulated.name, &Parameter::name) - parameters.begin();
      if (!job_.arguments.at(index).ownsMemory())
        continue;
      const auto bytes = std::make_shared<const DeviceBytes>(outputs.memory.at(index));
      BufferView device = simulated;
      device.bytes = std::as_bytes(std::span(*bytes));
      device.owner = bytes;
      device.anyPoison = nullptr;
      comparison.buffers.push_back(compareBuffers(std::move(device), simulated, check_.tolerance));
    }
    return comparison;
  }

  MismatchCause findCause(const DeviceOutputs& outputs, const UnfusedOutputProvider& getUnfusedOutputs) {
    const RunResult& result = check_.report.result;
    const bool hasErrors = result.hasErrors() || result.status != RunStatus::Completed;
    // If the device's results vary, or may vary, one more matching launch does not prove contraction.
    const bool isDeterministic = !hasErrors && !dependsOnSchedule();
    if (isDeterministic && check_.distinctResultCount == 1 && isContraction(outputs, getUnfusedOutputs))
      return MismatchCause::Contraction;
    if (!check_.comparison.areBuffersEqual())
      searchForSchedule();
    if (hasErrors || !result.findings.empty() || result.suppressedCount > 0)
      return MismatchCause::Findings;
    if (check_.explanation && check_.explanation->found)
      return check_.explanation->report.result.hasErrors() ? MismatchCause::Findings
                                                           : MismatchCause::Schedule;
    return isDeterministic ? MismatchCause::Unexplained : MismatchCause::Schedule;
  }

  /// Returns whether the outputs change when the work-items run one by one in the opposite order.
  bool dependsOnSchedule() {
    RunOptions reversed = getRunOptions();
    reversed.schedule = reversed.schedule == Schedule::Reverse ? Schedule::Forward : Schedule::Reverse;
    reversed.choices.clear();
    reversed.warp = 1;
    reversed.subGroupSize = resolveDeviceModel(check_.inputs.launch, getRunOptions()).subGroupSize;
    const LaunchReport otherReport = runSimulation(check_.inputs.launch, reversed);
    const auto hasSameBytes = [](const BufferView& a, const BufferView& b) {
      return std::ranges::equal(a.bytes, b.bytes);
    };
    return otherReport.result.status == RunStatus::Completed &&
           (!std::ranges::equal(otherReport.buffers, check_.report.buffers, hasSameBytes) ||
            !comparePrinted(otherReport.result.printfOutput, check_.report.result.printfOutput, {.ulps = 0})
                 .matches());
  }

  /// Compilers differ in which operations they fuse, so clsim's contracted run may not match the device. In
  /// that case, contraction is the cause if both sides agree with contraction disabled.
  bool isContraction(const DeviceOutputs& outputs, const UnfusedOutputProvider& getUnfusedOutputs) {
    LaunchRequest request = check_.inputs.request;
    request.fpContract = !request.fpContract;
    Launch launch = check_.inputs.launch;
    launch.program = compileRequest(request);
    const LaunchReport otherReport = runSimulation(launch, getRunOptions());
    if (compareOutputs(outputs, otherReport).matches())
      return true;
    check_.recording.unfusedOutputs = getUnfusedOutputs();
    return check_.recording.unfusedOutputs &&
           compareOutputs(*check_.recording.unfusedOutputs, request.fpContract ? check_.report : otherReport)
               .matches();
  }

  /// Searches for a schedule that reproduces the device's values. The launch sizes are fixed. The device's
  /// warp size is tried first, although its lanes may not stay in lock-step.
  void searchForSchedule() {
    if (options_.beforeSearch)
      options_.beforeSearch(check_);
    const Deadline deadline(options_.explain.limits.seconds);
    ExplainOptions explainOptions = options_.explain;
    std::vector<ObservedBuffer> observed;
    for (const BufferComparison& buffer : check_.comparison.buffers)
      if (buffer.simulated.written || !buffer.mismatchIndices.empty())
        observed.push_back(makeObservedValues(buffer));
    PreparedLaunch launch = check_.inputs;
    launch.request = launch.makeExplicitRequest();
    launch.request.options = userOptions_;
    launch.request.options.schedule.reset(); // The user's schedule applied only to clsim's run.
    launch.request.options.choices.clear();
    if (check_.recording.device.subGroupSize != 0)
      launch.request.options.subGroupSize = getRunOptions().subGroupSize;
    explainOptions.likelyWarpSize = check_.recording.device.warpSize;
    if (!userOptions_.warp && userOptions_.like == DevicePreset::None &&
        check_.recording.device.warpSize > 1 &&
        getVolume(launch.launch.range.global) < kWideLaunchItemCount) {
      launch.request.options.warp = check_.recording.device.warpSize;
      explainOptions.limits.seconds =
          explainOptions.limits.seconds ? std::optional(*explainOptions.limits.seconds / 2) : std::nullopt;
      check_.explanation = explain(launch, observed, explainOptions);
      launch.request.options.warp.reset();
    }
    if (!check_.explanation ||
        (!check_.explanation->found && !getControl().isInterrupted() && !deadline.hasElapsed()))
      check_.explanation = explain(launch, observed, explainOptions);

    // The replay options must be relative to the user's request, not to the one passed to the search.
    LaunchRequest userRequest = check_.inputs.request;
    userRequest.options = userOptions_;
    LaunchRequest foundRequest = check_.explanation->prepared.request;
    if (userOptions_.schedule)
      foundRequest.options.schedule = resolveDeviceModel(foundRequest.options).schedule;
    check_.explanation->replay = serializeOptions(foundRequest, userRequest);
  }

  const CrossCheckOptions& options_;
  RunOptions userOptions_;
  CrossCheck check_;
  DeviceJob job_;
};

std::optional<DeviceOutputs> runUnfused(const DeviceInfo& device, DeviceJob job, DeviceRunOptions options) {
  job.text.insert(0, "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n");
  options.repeatCount = 1;
  DeviceRun run = runOnDevice(device, job, options);
  if (run.outcomes.empty())
    return std::nullopt;
  return std::move(run.outcomes.front().outputs);
}

} // namespace

bool OutputComparison::areBuffersEqual() const {
  return std::ranges::all_of(buffers,
                             [](const BufferComparison& buffer) { return buffer.mismatchIndices.empty(); });
}

CommandResult CrossCheck::toResult() const {
  CommandResult result = makeCommandResult(inputs, report);
  result.witnesses[0].inputs = inputs;
  if (verdict == DeviceVerdict::Mismatch)
    result.failure = "mismatch with the device";
  else if (verdict != DeviceVerdict::Match && report.result.status != RunStatus::Interrupted)
    result.addGap(GapKind::DeviceFailure,
                  "nothing was compared: " + (hazard.empty()
                                                  ? recording.run.failure
                                                  : "the kernel was not sent, since clsim found " + hazard));
  return result;
}

CrossCheck runCrossCheck(PreparedLaunch launch, const DeviceInfo& device, const CrossCheckOptions& options) {
  const DeviceInfo inspected = withKernelInfo(device, launch);
  DeviceComparator comparator(std::move(launch), inspected, options);
  CrossCheck& check = comparator.getResult();
  if (!comparator.runInClsim())
    return std::move(check);
  if (!options.force)
    check.hazard = findDeviceHazard(check.inputs.launch, check.inputs.request.options, check.report.result,
                                    options.explain.limits.control)
                       .value_or("");
  if (check.hazard.empty()) {
    check.recording.launchHashes = hashLaunch(comparator.getJob());
    check.recording.run = runOnDevice(device, comparator.getJob(), options.device);
    comparator.computeVerdict([&] { return runUnfused(device, comparator.getJob(), options.device); });
  }
  return std::move(check);
}

CrossCheck runCrossCheck(PreparedLaunch launch, DeviceRecording recording, const std::string& recordingName,
                         const CrossCheckOptions& options) {
  DeviceComparator comparator(std::move(launch), recording.device, options);
  checkRecordingMatchesJob(recording, comparator.getJob(), recordingName);
  CrossCheck& check = comparator.getResult();
  check.recording = std::move(recording);
  if (comparator.runInClsim())
    comparator.computeVerdict([&] { return check.recording.unfusedOutputs; });
  return std::move(check);
}

} // namespace clsim

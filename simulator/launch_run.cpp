#include "simulator/launch_run.hpp"

#include "clsim/error.hpp"
#include "memory-model/storage.hpp"
#include "scheduler/policies.hpp"
#include "simulator/diagnosis/diagnosis.hpp"
#include "simulator/engine_selector.hpp"
#include "simulator/executable.hpp"
#include "simulator/parallel_execution.hpp"
#include "simulator/sequential_fast_path.hpp"

#include <cassert>
#include <chrono>

namespace clsim {
namespace {

/// A smaller launch is fast on any device model, so a failed attempt at the sequential fast path would only
/// add time.
constexpr std::uint64_t kMinFastPathItemCount = 1024;
/// Starting threads takes about a tenth of this time.
constexpr std::chrono::milliseconds kMinParallelDuration{2};

LaunchContext makeLaunchContext(const Launch& launch, const RunOptions& options, const RunRequest& request) {
  return {.kernel = launch.program.getExecutable(launch.kernel).getModel(),
          .range = launch.range,
          .device = resolveDeviceModel(launch, options),
          .options = options,
          .arguments = launch.arguments,
          .programVariables = launch.program.getVariables().allocations,
          .sharedVirtualMemory = launch.sharedVirtualMemory,
          .interrupt = request.control.interrupt,
          .progress = request.control.onProgress ? &request.control.onProgress : nullptr,
          .traceRequests = request.traceRequests,
          .fillPattern = request.fillPattern,
          .probes = request.probes,
          .reorderings =
              request.reorderings != nullptr && *request.reorderings ? &**request.reorderings : nullptr};
}

/// Drives one launch through as many executions as it needs. Unless finishRun() commits, the destructor rolls
/// back its buffers.
class LaunchDriver {
public:
  LaunchDriver(const Launch& launch, const LaunchContext& context, const RunRequest& request,
               const RunResult& instrumentedResults, RunStatistics& statistics)
      : launch_(launch), request_(request), instrumentedResults_(instrumentedResults),
        executable_(launch.program.getExecutable(launch.kernel)), context_(context),
        engineSelector_(executable_, context.options.engine, request.switchEngineAfter),
        shadowConfigs_(executable_.getShadowConfigs()),
        variablesLock_(launch.program.getVariables().mutex, std::defer_lock), statistics_(statistics) {
    if (launch.program.getVariables().hasWritable)
      variablesLock_.lock();
    shadowConfigs_.resize(shadowConfigs_.size() + launch.sharedVirtualMemory.size(),
                          {.mayBeWritten = true, .granuleShift = 2});
    constexpr std::uint64_t kInitialLocalCapacity = 16384;
    for (std::size_t i = 0; i < launch.arguments.size(); ++i)
      if (const auto* local = std::get_if<LocalArgument>(&launch.arguments[i]);
          local != nullptr && !local->bytes)
        shadowConfigs_[context_.kernel.parameterObjects[i]].capacity = kInitialLocalCapacity;
  }

  ~LaunchDriver() { rollBack(); }
  LaunchDriver(const LaunchDriver&) = delete;
  LaunchDriver& operator=(const LaunchDriver&) = delete;

  /// Executes with the race filter, and again with the race detector if there is something to explain.
  RunResult runWithRaceFilter(const PolicyFactory& makePolicy) {
    // A kernel that raced will probably race again on the same words. Giving those to the detector in the
    // first execution saves the second.
    const bool mayPredict =
        context_.options.checks.contains(FindingKind::DataRace) && context_.traceRequests.empty();
    const RaceCandidateSet predictedRaces =
        mayPredict ? executable_.getLastRaceCandidates() : RaceCandidateSet();
    WriteLogRequest writeLogRequest;
    ExecutionResult execution =
        predictedRaces.empty()
            ? executeWithRetries(makePolicy, RaceChecking::Filter)
            : executeWithRetries(makePolicy, RaceChecking::Predicted, &predictedRaces, &writeLogRequest);
    writeLogRequest = findWritesOfInterest(execution.violationLog, context_);
    const bool needsDetector = !execution.raceCandidates.empty() || !writeLogRequest.offsets.empty();
    RaceCandidateSet raceCandidates = std::move(execution.raceCandidates);
    raceCandidates.addAll(predictedRaces);
    if (needsDetector && execution.status != RunStatus::Interrupted) {
      rollBack();
      execution = executeWithRetries(makePolicy, RaceChecking::Watched, &raceCandidates, &writeLogRequest);
    }
    // A prediction that only grew would eventually cover the entire buffer.
    const bool shouldPredict = (predictedRaces.empty() || !needsDetector) &&
                               !raceCandidates.hasLocalMemory() && !context_.kernel.hasFineGrainedSync &&
                               !execution.violationLog.violations.allOf(
                                   [](FindingKind kind) { return kind != FindingKind::DataRace; });
    if (request_.writeMode == WriteMode::Commit) // A rerun does not predict the next launch.
      executable_.setLastRaceCandidates(shouldPredict ? std::move(raceCandidates) : RaceCandidateSet());
    saveShadowConfigs();
    return finishRun(execution, context_);
  }

  /// Runs on the sequential device of `context_`. Returns nullopt if the result could differ under
  /// `targetContext`.
  std::optional<RunResult> tryFastPath(const LaunchContext& targetContext) {
    assert(isSequentialDevice(context_) && context_.targetDevice == &targetContext.device);
    assert(context_.options.checks.contains(FindingKind::DataRace));
    ExecutionResult execution = executeWithRetries(makeForwardPolicy, RaceChecking::Filter);
    saveShadowConfigs();
    statistics_.usedSequentialFastPath =
        execution.bailout == BailoutReason::None &&
        isScheduleIndependent(execution, targetContext, codegenMode_.variant) &&
        findWritesOfInterest(execution.violationLog, targetContext).offsets.empty();
    return statistics_.usedSequentialFastPath ? std::optional(finishRun(execution, targetContext))
                                              : std::nullopt;
  }

  RunResult runObserved(SchedulePolicy& policy, std::span<Observer* const> observers) {
    for (ShadowConfig& config : shadowConfigs_)
      config.mayBeWritten = true;
    ExecutionResult execution =
        executeOnce({engineSelector_.selectCode({.variant = CodeVariant::TrackDefinedness}), policy,
                     shadowConfigs_, RaceChecking::Full, nullptr, nullptr, observers});
    if (execution.bailout != BailoutReason::None)
      throw InputError("an observed run requires an explicit length for every buffer");
    return finishRun(execution, context_);
  }

private:
  /// Repeats the execution until it finishes or needs the target device, adjusting the settings after each
  /// bailout.
  ExecutionResult executeWithRetries(const PolicyFactory& makePolicy, RaceChecking raceChecking,
                                     const RaceCandidateSet* raceCandidates = nullptr,
                                     const WriteLogRequest* writeLogRequest = nullptr) {
    for (;;) {
      ExecutionResult execution =
          executeOnce({engineSelector_.selectCode(codegenMode_), *makePolicy(), shadowConfigs_, raceChecking,
                       raceCandidates, writeLogRequest});
      assert(execution.bailout != BailoutReason::NeedsTargetDevice || context_.targetDevice != nullptr);
      if (!execution.touched.empty())
        accessedBytes_ = std::move(execution.touched);
      if (execution.bailout == BailoutReason::None || execution.bailout == BailoutReason::NeedsTargetDevice)
        return execution;
      rollBack();
      if (execution.bailout == BailoutReason::NeedsDefinednessTracking)
        codegenMode_.variant = CodeVariant::TrackDefinedness;
      if (execution.bailout == BailoutReason::NeedsFibers)
        codegenMode_.usesGroupLoops = false;
      statistics_.switchedEngine |= execution.bailout == BailoutReason::NeedsJit;
      growAutoSizedBuffers();
    }
  }

  /// Saves the shadow configurations for later launches, unless they trace all reads: that would slow the
  /// launches that trace nothing.
  void saveShadowConfigs() {
    if (std::ranges::count(context_.traceRequests, TraceRequest::Depth::AllReads, &TraceRequest::depth) == 0)
      executable_.saveShadowConfigs(shadowConfigs_);
  }

  ExecutionResult executeOnce(const ExecutionRequest& executionRequest) {
    assert(!executionRequest.code.usesGroupLoops() || isSequentialDevice(context_));
    ++statistics_.executionCount;
    statistics_.usedJit = statistics_.usedJit || engineSelector_.isCompiled();
    statistics_.usedGroupLoops = executionRequest.code.usesGroupLoops();
    return engineSelector_.runWithBudget(executionRequest, [this](const ExecutionRequest& timedRequest) {
      return executeOnThreads(timedRequest);
    });
  }

  /// Executes once, in parallel if that is safe and faster. The thread count depends on timing, but the
  /// result does not. An execution that is being timed to choose an engine gets one thread.
  ExecutionResult executeOnThreads(const ExecutionRequest& executionRequest) {
    const auto start = std::chrono::steady_clock::now();
    const unsigned threadCount = needsOneThread_ || executionRequest.shouldCompile
                                     ? 1
                                     : chooseThreadCount(context_, executionRequest, executable_.wasSlow);
    ExecutionResult execution =
        threadCount > 1
            ? executeInParallel(context_, executionRequest.code, executionRequest.shadowConfigs, threadCount)
            : executeLaunch(context_, executionRequest);
    needsOneThread_ |= execution.bailout == BailoutReason::NeedsOneThread;
    executable_.wasSlow = (std::chrono::steady_clock::now() - start) * threadCount > kMinParallelDuration;
    statistics_.threadCount = threadCount;
    statistics_.maxThreadCount = std::max(statistics_.maxThreadCount, threadCount);
    return execution;
  }

  [[nodiscard]] Allocation* findAutoSizedBuffer(std::size_t parameter) const {
    return isAutoSized(launch_.arguments[parameter]) ? findAllocation(launch_.arguments[parameter]) : nullptr;
  }

  template <class Visit>
  void forEachWrittenStorage(Visit visit) const {
    const auto visitIfWritten = [&](Allocation& allocation) {
      if (allocation.getStorage().hasSavedPages())
        visit(allocation.getStorage());
    };
    for (const Argument& argument : launch_.arguments)
      if (Allocation* memory = findAllocation(argument))
        visitIfWritten(*memory);
    for (const auto& allocations : {context_.programVariables, context_.sharedVirtualMemory})
      for (const std::shared_ptr<Allocation>& allocation : allocations)
        visitIfWritten(*allocation);
  }

  void rollBack() const {
    forEachWrittenStorage([](Storage& storage) { storage.undo(); });
  }

  void growAutoSizedBuffers() const {
    std::uint64_t maxCapacity = 0;
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i)
      if (findAutoSizedBuffer(i) != nullptr)
        maxCapacity = std::max(maxCapacity, shadowConfigs_[context_.kernel.parameterObjects[i]].capacity);
    // Grow all buffers together, to at least one element per work-item: growing them one by one would take
    // many executions.
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i)
      if (Allocation* memory = findAutoSizedBuffer(i)) {
        const std::uint64_t perItemSize =
            getVolume(launch_.range.global) * context_.kernel.signature.parameters[i].type->size;
        const std::uint64_t newSize =
            std::min(std::max(maxCapacity, perItemSize + perItemSize / 8), Allocation::kMaxAutoSizedBytes);
        if (newSize > memory->size() + context_.kernel.signature.parameters[i].type->size ||
            shadowConfigs_[context_.kernel.parameterObjects[i]].capacity > memory->size())
          memory->resize(newSize);
      }
  }

  /// Returns the size that each auto-sized argument needs. Arguments that share a buffer get their maximum.
  [[nodiscard]] std::vector<std::uint64_t> computeInferredSizes(const ExecutionResult& execution) const {
    std::vector<std::uint64_t> sizes(launch_.arguments.size());
    for (std::size_t i = 0; i < sizes.size(); ++i)
      for (std::size_t alias = 0; alias < sizes.size() && isAutoSized(launch_.arguments[i]); ++alias)
        if (alias == i ||
            (findAutoSizedBuffer(i) != nullptr && findAutoSizedBuffer(alias) == findAutoSizedBuffer(i)))
          sizes[i] = std::max(sizes[i], execution.objectBytes[context_.kernel.parameterObjects[alias]]);
    return sizes;
  }

  /// Returns a clone of the launch with its buffers as they were before the run.
  [[nodiscard]] Launch cloneInputs() const {
    Launch copy = launch_.clone();
    for (std::size_t i = 0; i < copy.arguments.size(); ++i)
      if (Allocation* memory = findAllocation(launch_.arguments[i]))
        memory->getStorage().undoInto(findAllocation(copy.arguments[i])->getStorage());
    return copy;
  }

  /// Builds the result of `execution`, and commits its writes if the request's WriteMode is Commit.
  RunResult finishRun(ExecutionResult& execution, const LaunchContext& reportContext) {
    RunResult result{.status = execution.status,
                     .suppressedCount = instrumentedResults_.suppressedCount,
                     .printfOutput = std::move(execution.printed),
                     .inferredSizes = computeInferredSizes(execution),
                     .groupStates = std::move(execution.groupStates),
                     .statistics = statistics_,
                     .accessedBytes = std::move(accessedBytes_)};
    diagnoseViolations(execution.violationLog, reportContext, executable_.getInlineSuppressions(), result);
    for (Finding& finding : result.findings)
      executable_.getFingerprinter().assignFingerprint(finding);
    std::ranges::copy(instrumentedResults_.usedSuppressionIndices,
                      std::back_inserter(result.usedSuppressionIndices));
    std::ranges::copy(instrumentedResults_.findings, std::back_inserter(result.findings));
    std::ranges::sort(result.findings, precedesInReport);
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i)
      result.wasWritten.push_back(execution.writtenObjects[context_.kernel.parameterObjects[i]]);
    if (request_.writeMode == WriteMode::RollbackHashed)
      for (const Argument& argument : launch_.arguments)
        result.digests.push_back(
            findAllocation(argument) != nullptr ? findAllocation(argument)->getStorage().hashChanges() : 0);
    if (request_.writeMode != WriteMode::Commit)
      return result;
    if (request_.shouldKeepInputs && request_.shouldKeepInputs(result))
      result.inputs = cloneInputs();
    forEachWrittenStorage([](Storage& storage) {
      storage.dropFullInitShadow();
      storage.commit();
    });
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i)
      if (Allocation* memory = findAutoSizedBuffer(i))
        memory->finalizeSize(result.inferredSizes[i]);
    return result;
  }

  const Launch& launch_;
  const RunRequest& request_;
  const RunResult& instrumentedResults_;
  Executable& executable_;
  const LaunchContext& context_;
  EngineSelector engineSelector_;
  std::vector<ShadowConfig> shadowConfigs_;
  std::unique_lock<std::mutex> variablesLock_;
  bool needsOneThread_ = false;
  CodegenMode codegenMode_{.usesGroupLoops = executable_.canUseGroupLoops() && isSequentialDevice(context_)};
  RunStatistics& statistics_;
  std::vector<TouchedBytes> accessedBytes_;
};

} // namespace

RunResult runResolved(const Launch& launch, const RunOptions& options, const RunRequest& request,
                      const PolicyFactory& makePolicy, const RunResult& instrumentedResults) {
  const LaunchContext context = makeLaunchContext(launch, options, request);
  RunStatistics statistics;
  if (request.isObserved()) {
    const std::unique_ptr<SchedulePolicy> ownedPolicy = request.policy != nullptr ? nullptr : makePolicy();
    return LaunchDriver(launch, context, request, instrumentedResults, statistics)
        .runObserved(ownedPolicy ? *ownedPolicy : *request.policy, request.observers);
  }
  const bool shouldTryFastPath =
      options.engine == Engine::Jit || request.switchEngineAfter ||
      (options.engine == Engine::Auto && getVolume(launch.range.global) >= kMinFastPathItemCount);
  if (shouldTryFastPath && canUseSequentialFastPath(context)) {
    const RunOptions sequentialOptions = makeSequentialOptions(context);
    LaunchContext sequential = makeLaunchContext(launch, sequentialOptions, request);
    sequential.device = makeSequentialDevice(context.device);
    sequential.targetDevice = &context.device;
    sequential.reorderings = nullptr;
    if (std::optional<RunResult> result =
            LaunchDriver(launch, sequential, request, instrumentedResults, statistics).tryFastPath(context))
      return std::move(*result);
  }
  return LaunchDriver(launch, context, request, instrumentedResults, statistics)
      .runWithRaceFilter(makePolicy);
}

} // namespace clsim

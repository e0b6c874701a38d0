// Speculative parallel execution. Under `forward` and `reverse`, a group without a spin loop runs from start
// to end uninterrupted. So if no thread accesses what another writes, each group reads the same values as in
// a sequential execution. Each thread has its own shadow words, which are compared afterwards to verify that.

#include "simulator/parallel_execution.hpp"

#include "core/thread_sanitizer.hpp"
#include "runtime/kernel_code.hpp"
#include "runtime/speculation.hpp"
#include "scheduler/policies.hpp"
#include "simulator/commuting_atomics.hpp"

#include <algorithm>
#include <cassert>
#include <chrono>
#include <future>

#include <sched.h>

namespace clsim {
namespace {

/// Beyond this size, the `printf` limit could truncate the output differently than in a sequential execution.
constexpr std::size_t kMaxPrintedSize = std::size_t{1} << 20U;
constexpr std::uint64_t kMinParallelItemCount = 1U << 16U;
constexpr unsigned kMaxThreadCount = 256;

class ParallelExecution {
public:
  ParallelExecution(const LaunchContext& launch, const KernelCode& code,
                    std::vector<ShadowConfig>& shadowConfigs, unsigned threadCount)
      : launch_(launch), code_(code), shadowConfigs_(shadowConfigs),
        workerConfigs_(threadCount, shadowConfigs), executions_(threadCount),
        groupCount_(launch.range.getGroupCount()) {
    // checkInterference() needs the race filter's shadow words, whichever checks the user enabled.
    options_.checks = CheckSet::makeAll();
  }

  ExecutionResult run() {
    runOnEachThread([this](unsigned workerIndex) { runWorker(workerIndex); });
    if (launch_.interrupt != nullptr && *launch_.interrupt)
      return mergeResults(RunStatus::Interrupted);
    if (!cancelled_)
      runOnEachThread([this](unsigned workerIndex) { checkInterference(workerIndex); });
    if (!cancelled_)
      return mergeResults(RunStatus::Completed);
    for (const std::vector<ShadowConfig>& configs : workerConfigs_)
      for (std::size_t id = 0; id < shadowConfigs_.size(); ++id)
        shadowConfigs_[id] = {shadowConfigs_[id].mayBeWritten || configs[id].mayBeWritten,
                              std::min(shadowConfigs_[id].granuleShift, configs[id].granuleShift)};
    for (const auto reason : {BailoutReason::NeedsTargetDevice, BailoutReason::NeedsDefinednessTracking,
                              BailoutReason::NeedsNewShadowConfig, BailoutReason::NeedsFibers})
      if (std::ranges::count(executions_, reason, &ExecutionResult::bailout) != 0)
        return {.bailout = reason};
    return {.bailout = BailoutReason::NeedsOneThread};
  }

private:
  /// Returns the number of groups that a thread takes next. Chunks shrink over time: large ones keep the
  /// threads on separate pages, and small ones balance the load at the end.
  [[nodiscard]] std::uint64_t getNextChunkSize() const {
    const std::uint64_t remainingCount = groupCount_ - std::min(assignedGroupCount_.load(), groupCount_);
    return std::max<std::uint64_t>(remainingCount / (3 * executions_.size()), 1);
  }

  template <class Task>
  void runOnEachThread(Task task) {
    std::vector<std::future<void>> futures;
    for (unsigned workerIndex = 0; workerIndex < executions_.size(); ++workerIndex)
      futures.push_back(std::async(std::launch::async, [&, workerIndex] {
        const HostSanitizerPause pause;
        return task(workerIndex);
      }));
    for (std::future<void>& future : futures) {
      while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        if (launch_.interrupt != nullptr && *launch_.interrupt)
          cancelled_ = true;
        if (launch_.progress != nullptr)
          (*launch_.progress)(std::min(assignedGroupCount_.load(), groupCount_), groupCount_);
      }
      future.get();
    }
  }

  void runWorker(unsigned workerIndex) {
    LaunchContext context{launch_.kernel,
                          launch_.range,
                          launch_.device,
                          options_,
                          launch_.arguments,
                          launch_.programVariables,
                          {},
                          &cancelled_};
    context.device.residentGroups = 1;
    context.targetDevice = launch_.targetDevice;
    context.traceRequests = launch_.traceRequests;
    context.fillPattern = launch_.fillPattern;
    std::uint64_t nextGroup = 0;
    std::uint64_t end = 0;
    Speculation speculation{workerIndex, storageMutex_, [&]() -> std::optional<GroupId> {
                              if (nextGroup == end) {
                                const std::uint64_t chunkSize = getNextChunkSize();
                                nextGroup = assignedGroupCount_.fetch_add(chunkSize);
                                end = nextGroup + chunkSize;
                              }
                              return nextGroup < groupCount_
                                         ? std::optional(static_cast<GroupId>(nextGroup++))
                                         : std::nullopt;
                            }};
    const auto policy =
        launch_.device.schedule == Schedule::Forward ? makeForwardPolicy() : makeReversePolicy();
    ExecutionResult& execution = executions_[workerIndex] =
        executeLaunch(context, {.code = code_,
                                .policy = *policy,
                                .shadowConfigs = workerConfigs_[workerIndex],
                                .speculation = &speculation});
    if (execution.bailout != BailoutReason::None || execution.status != RunStatus::Completed ||
        execution.printed.size() > kMaxPrintedSize / executions_.size())
      cancelled_ = true;
  }

  void checkInterference(unsigned workerIndex) {
    assert(assignedGroupCount_ >= groupCount_);
    assert(executions_[workerIndex].bailout == BailoutReason::None &&
           executions_[workerIndex].violationLog.violations.empty());
    const std::vector<Footprint>& footprints = executions_[workerIndex].footprints;
    assert(footprints.size() == executions_.front().footprints.size());
    for (const ExecutionResult& other : executions_)
      for (std::size_t i = 0; &other != &executions_[workerIndex] && i < footprints.size() && !cancelled_;
           ++i)
        if (interferes(footprints[i], other.footprints[i]))
          cancelled_ = true;
  }

  ExecutionResult mergeResults(RunStatus status) {
    ExecutionResult result{.status = status,
                           .writtenObjects = executions_.front().writtenObjects,
                           .objectBytes = executions_.front().objectBytes,
                           .touched = std::vector<TouchedBytes>(launch_.traceRequests.size())};
    const std::int64_t direction = launch_.device.schedule == Schedule::Forward ? 1 : -1;
    std::map<std::int64_t, std::string_view> outputByGroup; // Ordered as the schedule runs the groups.
    for (const ExecutionResult& execution : executions_) {
      for (std::size_t id = 0; id < result.writtenObjects.size(); ++id)
        result.writtenObjects[id] = result.writtenObjects[id] || execution.writtenObjects[id];
      for (std::size_t i = 0; i < execution.touched.size(); ++i)
        result.touched[i].add(execution.touched[i]);
      result.groupStates.insert(result.groupStates.end(), execution.groupStates.begin(),
                                execution.groupStates.end());
      std::size_t start = 0;
      for (const auto& [group, end] : execution.printedEndOffsets) {
        outputByGroup[direction * static_cast<std::int64_t>(group)] =
            std::string_view(execution.printed).substr(start, end - start);
        start = end;
      }
    }
    for (const auto& [rank, text] : outputByGroup)
      result.printed += text;
    return result;
  }

  const LaunchContext& launch_;
  const KernelCode& code_;
  std::vector<ShadowConfig>& shadowConfigs_;
  std::vector<std::vector<ShadowConfig>> workerConfigs_;
  std::vector<ExecutionResult> executions_;
  RunOptions options_ = launch_.options;
  std::uint64_t groupCount_;

  std::atomic<std::uint64_t> assignedGroupCount_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::mutex storageMutex_;
};

bool canRunInParallel(const LaunchContext& launch) {
  const DeviceModel& device = launch.device;
  return (device.schedule == Schedule::Forward || device.schedule == Schedule::Reverse) &&
         launch.options.choices.empty() && device.memory == MemoryRule::Coherent &&
         device.localInit != LocalInit::Stale && launch.range.getGroupCount() > 1 &&
         launch.sharedVirtualMemory.empty() && std::ranges::none_of(launch.arguments, isAutoSized) &&
         areAtomicsCommutative(launch, AddressSpace::Global);
}

unsigned countAvailableCores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

} // namespace

unsigned chooseThreadCount(const LaunchContext& launch, const ExecutionRequest& request, bool wasSlow) {
  const unsigned requested = launch.options.threads;
  const bool isLarge = wasSlow || getVolume(launch.range.global) >= kMinParallelItemCount;
  if (launch.probes != nullptr || requested == 1 || (requested == 0 && !isLarge) ||
      request.raceChecking != RaceChecking::Filter ||
      request.code.getVariant() != CodeVariant::AssumeDefined || !canRunInParallel(launch))
    return 1;
  return std::min<std::uint64_t>(
      {requested != 0 ? requested : countAvailableCores(), launch.range.getGroupCount(), kMaxThreadCount});
}

ExecutionResult executeInParallel(const LaunchContext& launch, const KernelCode& code,
                                  std::vector<ShadowConfig>& shadowConfigs, unsigned threadCount) {
  assert(threadCount > 1 && canRunInParallel(launch) && launch.probes == nullptr);
  assert(code.getVariant() == CodeVariant::AssumeDefined);
  return ParallelExecution(launch, code, shadowConfigs, threadCount).run();
}

} // namespace clsim

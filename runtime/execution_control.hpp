#pragma once

#include "runtime/execution.hpp"
#include "scheduler/scheduler.hpp"

#include <atomic>
#include <cassert>

namespace clsim {

/// Ends an execution early, from within any work-item.
class ExecutionControl {
public:
  ExecutionControl(const LaunchContext& launch, const ExecutionRequest& request, Scheduler& scheduler,
                   ExecutionResult& result)
      : launch_(launch), request_(request), scheduler_(scheduler), result_(result) {}

  /// Aborts this execution, and requests another for `reason`.
  [[noreturn]] void bailOut(BailoutReason reason) {
    assert(reason != BailoutReason::None && "a bailout needs a reason, or its partial result would be kept");
    result_.bailout = reason;
    scheduler_.abortRun();
  }

  /// Stops the execution, and keeps its state so far as the result of the launch.
  [[noreturn]] void halt(RunStatus status) {
    assert(status != RunStatus::Completed && "a halted launch must not be reported as completed");
    result_.status = status;
    scheduler_.abortRun();
  }

  /// Call periodically. Ends the execution if the user has interrupted it, or if switching to the JIT is
  /// faster.
  void pollInterrupt() {
    scheduler_.pollSignals();
    if (launch_.interrupt != nullptr && launch_.interrupt->load(std::memory_order_relaxed))
      halt(RunStatus::Interrupted);
    const std::uint64_t groupsReached =
        scheduler_.needsAccessHook() ? scheduler_.getStartedGroupCount() : endedGroupCount_ + 1;
    if (request_.shouldCompile && request_.shouldCompile(static_cast<double>(groupsReached) /
                                                         static_cast<double>(launch_.range.getGroupCount())))
      bailOut(BailoutReason::NeedsJit);
  }

  void onGroupEnded() {
    constexpr std::uint64_t kGroupsBetweenReports = 16;
    if (++endedGroupCount_ % kGroupsBetweenReports == 0 && launch_.progress != nullptr)
      (*launch_.progress)(endedGroupCount_, launch_.range.getGroupCount());
  }

private:
  const LaunchContext& launch_;
  const ExecutionRequest& request_;
  Scheduler& scheduler_;
  ExecutionResult& result_;
  std::uint64_t endedGroupCount_ = 0;
};

} // namespace clsim

#pragma once

#include "runtime/checks/violation_log.hpp"
#include "runtime/execution_control.hpp"
#include "runtime/operations/spin_loop_monitor.hpp"

namespace clsim {

/// The slow path of a loop latch. It enforces the iteration limits, and detects spin loops.
class Loops {
public:
  Loops(const LaunchContext& launch, Scheduler& scheduler, SpinLoopMonitor& spinMonitor,
        const Observers& observers, ViolationReporter& reporter, ExecutionControl& control)
      : launch_(launch), scheduler_(scheduler), spinMonitor_(spinMonitor), observers_(observers),
        reporter_(reporter), control_(control) {}

  /// Returns the number of steps that a work-item may take before finishIteration checks the limits again.
  [[nodiscard]] std::uint32_t computeNextBudget(std::uint64_t stepsTaken) const;
  /// Returns a step count below which a work-item reaches no limit and never has to yield, while
  /// `concurrentItemCount` work-items are running.
  [[nodiscard]] std::uint64_t computeSafeStepCount(std::uint64_t concurrentItemCount) const;
  /// Checks the step limits and whether the loop spins, and yields if necessary. `repeats` is whether the
  /// iteration read the same values as the previous one. `changed` is whether it changed a register variable.
  void finishIteration(WorkItem& item, const Site& latch, bool repeats, bool changed);
  void onItemEnded() { stepsSinceItemEnded_ = 0; }

private:
  struct IterationResult {
    LoopProgress progress = LoopProgress::Advancing;
    std::optional<SyncScope> syncScope; ///< The widest sync point that the iteration passed.
  };

  [[noreturn]] void reportStepLimit(const WorkItem& item, const Site& latch, bool isCombinedLimit);
  bool renewBudget(WorkItem& item, const Site& latch);
  bool isPrivateMemoryUnchanged(WorkItem& item, LoopState& state, bool isConsecutive) const;
  IterationResult classifyRepeatedIteration(WorkItem& item, const Loop& loop, bool changed);

  const LaunchContext& launch_;
  Scheduler& scheduler_;
  SpinLoopMonitor& spinMonitor_;
  const Observers& observers_;
  ViolationReporter& reporter_;
  ExecutionControl& control_;
  /// The iterations of long-running work-items since any work-item last ended.
  std::uint64_t stepsSinceItemEnded_ = 0;
};

} // namespace clsim

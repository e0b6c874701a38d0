#pragma once

#include "runtime/checks/restrict_checker.hpp"
#include "runtime/kernel_code.hpp"
#include "runtime/operations/images.hpp"
#include "runtime/operations/loops.hpp"
#include "runtime/operations/sync_points.hpp"

#include <exception>
#include <vector>

namespace clsim {

/// The simulated device during one execution. It owns and connects the runtime's components, and runs
/// work-items for the scheduler. Only operations/entry_points.cpp accesses the components through it.
class Machine final : public Workload {
public:
  Machine(const LaunchContext& context, const ExecutionRequest& request);

  ExecutionResult run();

  /// Calls `function`, and aborts the execution if it throws, so that no exception unwinds through an
  /// engine's frames.
  template <class Function>
  void runGuarded(Function function) noexcept {
    std::exception_ptr failure;
    try {
      return function();
    } catch (...) {
      failure = std::current_exception();
    }
    scheduler.abortRun(std::move(failure));
  }

private:
  /// Byte offsets within a fiber's scratch memory. The WorkItem is at offset 0.
  struct ScratchLayout {
    std::size_t iterations;
    std::size_t loops;
    std::size_t frame;
    std::size_t privateData;
    std::size_t privateInitShadow;
    std::size_t end;
  };

  void runItem(Lane& lane) override;
  void runGroup(const Group& group, Fiber& fiber) override;
  void onGroupStart(const Group& group) override;
  void onGroupEnd(const Group& group, bool stopped) override;
  void onArrival(const Lane& lane) override;
  void onRelease(const Group& group, std::span<Lane* const> lanes, bool diverged) override;
  void onDivergence(std::span<const Lane> participants, const Lane& waitingLane) override;

  static ScratchLayout layOutScratch(const KernelModel& kernel, const KernelCode& code);
  void prepareScratch(Fiber& fiber);
  void enterGroup(WorkItem& item, GroupState& group);

  void recordDeadlock();

  const ExecutionRequest& request_;
  const ScratchLayout scratchLayout_;
  std::vector<GroupState> groups_; ///< Indexed by slot.
  PageBuffer groupFrames_;         ///< Used only by code that runs whole groups.

public:
  const LaunchContext& launch;
  ExecutionResult result;
  Scheduler scheduler;
  AccessFlags accessFlags;
  Observers observers{request_.observers};
  ExecutionControl control{launch, request_, scheduler, result};
  ViolationReporter reporter{launch.options.checks, observers, result.violationLog.violations};
  ObjectTable objects{launch, request_};
  AddressChecks addresses{launch, request_, objects, reporter, control};
  Ordering ordering{launch, request_, objects, reporter};
  SpinLoopMonitor spinMonitor{accessFlags, scheduler};
  CopiesInFlight copiesInFlight{accessFlags, reporter};
  Memory memory{{launch, request_, objects, addresses, ordering, copiesInFlight, spinMonitor, observers,
                 reporter, result.violationLog, control, scheduler}};
  Images images{objects, memory, reporter};
  AsyncCopies asyncCopies{memory, ordering, copiesInFlight, reporter, control, request_.code.getVariant()};
  SyncPoints syncPoints{launch, scheduler, ordering, asyncCopies, observers, reporter};
  Loops loops{launch, scheduler, spinMonitor, observers, reporter, control};
  RestrictChecker restrictChecker{objects, reporter};

private:
  const std::uint32_t initialBudget_ = loops.computeNextBudget(0);
};

} // namespace clsim

#pragma once

// The state that the steps of schedule synthesis share: logged runs, and the observed value of each cell.

#include "features/search/step_order.hpp"

#include <atomic>

namespace clsim {

/// The observed final value of one cell.
struct CellGoal {
  const ExpectedValue* observed = nullptr; ///< Null if the cell was not observed.
  Scalar scalar = Scalar::Int;
  /// The position of the value: indices into the observed buffers and into that buffer's values.
  std::size_t buffer = 0;
  std::uint64_t index = 0;

  [[nodiscard]] bool isSatisfiedBy(ShadowedValue value) const {
    return observed->compareWith({scalar, value.bits, !value.isDefined}) == ExpectedValue::MatchKind::Exact;
  }
  [[nodiscard]] ShadowedValue getValue() const { return {observed->number->bits}; }
};

/// A run with its access log and the goal of each cell. `trace.accesses` and the log have the same indices.
struct CandidateExecution : TracedRun {
  std::vector<CellGoal> goals;

  [[nodiscard]] const AccessLog& getLog() const { return trace.log.value(); }
  [[nodiscard]] bool isUsable() const {
    return trace.isComplete() && getLog().isComplete && !searchRun.isInterrupted();
  }
  [[nodiscard]] StepIndex getStep(LogIndex access) const { return trace.accesses[access].step; }
  /// Returns, for each access, the previous access of its work-item, or its own index if it is the first.
  [[nodiscard]] std::vector<LogIndex> computePreviousAccesses() const;
};

/// Executes and counts the runs of a synthesis. It does not validate their reorderings against the memory
/// model.
struct SynthesisContext {
  const ScheduleRunner& runner;
  std::span<const ObservedBuffer> observed;
  std::atomic<std::uint64_t> runCount = 0;

  [[nodiscard]] std::uint32_t getWarpSize() const { return runner.getDevice().warpSize; }

  /// Runs `prefix` and then the forward schedule, with one access per step.
  CandidateExecution runLogged(const SchedulePrefix& prefix);
  Comparison runAndCompare(const SchedulePrefix& prefix);

  /// Returns whether `a` and `b` conflict and the schedule determines their order.
  [[nodiscard]] bool isRace(const LoggedAccess& a, const LoggedAccess& b) const {
    return (a.writes || b.writes) && !a.isOrderedWith(b) && !a.isInSameWarp(b, getWarpSize());
  }
};

/// Returns the groups of `segments` in the order in which they first run.
std::vector<GroupId> getGroupStartOrder(std::span<const ScheduleSegment> segments);

/// Returns `prefix` with its reorderings replaced by `reorderings`, which need not be sorted.
SchedulePrefix withAccessReorderings(std::vector<AccessReordering> reorderings, SchedulePrefix prefix = {});

} // namespace clsim

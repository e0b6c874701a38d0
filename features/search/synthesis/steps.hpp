#pragma once

// The steps of schedule synthesis. synthesize.hpp gives an overview.

#include "features/search/synthesis/synthesis_context.hpp"

namespace clsim {

/// Requires access `first` of a candidate execution to precede access `second`.
struct OrderingConstraint {
  LogIndex first = 0;
  LogIndex second = 0;
  bool isHard = true; ///< A violated soft constraint can be compensated by a reordering.
};

/// Orders the steps of `execution` into long segments. If `constraints` are cyclic, it greedily violates few.
SchedulePrefix solveSchedule(const CandidateExecution& execution,
                             std::span<const OrderingConstraint> constraints, bool hasQueuedGroups);

/// Returns a run whose racing reads are forced to the values that best match the observed buffers.
///
/// A racing read returns either the old value or the new one, which was observed if it is in a buffer. Forced
/// reads make the work-items independent, so one run tests a combination for all of them at once.
/// Returns nothing if no read races.
std::optional<CandidateExecution> solveRacingReads(SynthesisContext& context,
                                                   const CandidateExecution& baseline);

struct RaceConstraints {
  std::vector<OrderingConstraint> constraints;
  std::vector<AccessReordering>
      forcedReads; ///< A fallback for reads whose value the schedule fails to produce.
};

/// Returns the constraints under which a schedule gives the read values of `solved` and the observed writes.
RaceConstraints computeRaceConstraints(const SynthesisContext& context, const CandidateExecution& solved);

/// How a kernel uses the value that an atomic on a counter returns.
enum class CounterValueUse : std::uint8_t {
  AsIndex, ///< As a store index: the positions of the observed values give the order of the atomics.
  Stored,  ///< As a stored value: each observed value identifies the preceding atomic.
};

/// Returns the order of the atomics on each counter, assuming that their results are used as `use` says.
std::vector<OrderingConstraint> inferAtomicCounterOrder(const CandidateExecution& execution,
                                                        CounterValueUse use);

/// Returns the reorderings of `execution`, plus a few for each mismatch. They delay a store that has the
/// observed value, or would have it after a stale read, until it is last. A stored value is assumed to be a
/// loaded value plus an addend, as in a copy, a count or a sum.
std::vector<AccessReordering> addCorrections(const SynthesisContext& context,
                                             const CandidateExecution& execution);

/// The widest scope of the unordered accesses to written memory.
enum class Sharing : std::uint8_t { None, WithinGroups, BetweenGroups };
Sharing computeSharing(const AccessLog& log);

/// Selects the hoists under which the most groups match, since all groups run the same compiled code. Then
/// searches for a schedule one group at a time, and tries each solution on all unsolved groups.
SchedulePrefix solveGroupByGroup(SynthesisContext& context, const CandidateExecution& baseline,
                                 bool mayHoist);

} // namespace clsim

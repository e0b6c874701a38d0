#pragma once

// Describes the memory reorderings of a run to the user, and suggests how to forbid them.

#include "features/search/schedule_runner.hpp"
#include "simulator/reordering/execution_graph.hpp"

#include <string>
#include <vector>

namespace clsim {

/// The reorderings of a run, described in terms of the source.
struct ReorderingDescription {
  std::vector<Label> events; ///< One for each source location and kind of reordering.
  std::string variable;      ///< The variable that the first event accesses.
  std::string
      fixSuggestion; ///< The weakest change that forbids the run, unless `events` state it. May be empty.
  /// Whether the run is an interleaving of single work-items in program order, which only lock-step or
  /// residency prevents.
  bool isInterleaving = false;
};

/// Describes the reordered accesses in `log`, which must be from a run under `schedule`.
ReorderingDescription describeReorderings(const ScheduleRunner& runner, const RunOptions& schedule,
                                          const AccessLog& log);

/// Describes the weakest change to the kernel's fences and memory orders under which the axioms forbid
/// `graph`. Empty if there is none, as when only lock-step prevents the run from being an interleaving.
std::string suggestStrongerOrders(const ExecutionGraph& graph);

} // namespace clsim

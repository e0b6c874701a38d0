#pragma once

// Enumerates by backtracking the execution witnesses of a graph: its choices of reads-from and coherence
// order.

#include "simulator/reordering/axioms.hpp"

#include <functional>

namespace clsim {

enum class WitnessValues : std::uint8_t {
  AsRecorded, ///< Each read and each cell's final value are as in the run.
  Any,        ///< Read-modify-writes are recomputed; all other events are assumed not to change.
};

/// Calls `visit` on each consistent witness, including out-of-thin-air ones, until it returns false or
/// `stepBudget` is exhausted. Returns whether it visited all of them.
bool forEachWitness(const ExecutionGraph& graph, WitnessValues values, std::uint64_t& stepBudget,
                    const std::function<bool(const ExecutionWitness&)>& visit);

/// Whether the memory model allows the recorded values, given `graph.dependsOn`.
bool hasThinAirFreeWitness(const ExecutionGraph& graph);

/// Repeats the graph's run under the same schedule, with the given reorderings.
using ReorderedRerun = std::function<AccessLog(std::vector<AccessReordering>)>;

/// Like hasThinAirFreeWitness(), but if the answer depends on `graph.dependsOn`, first measures that by
/// forcing each read to other values and recording which events change. So a false dependency such as `x -
/// x`, which a compiler would remove, does not count.
bool isAllowedExecution(ExecutionGraph& graph, const ReorderedRerun& rerun);

} // namespace clsim

#pragma once

// OpenCL 2.0's memory model, after Batty, Donaldson and Wickerson, "Overhauling SC Atomics in C11 and OpenCL"
// (POPL 2016), with their simpler axiom for seq_cst. The specification leaves a race undefined. Here a racing
// non-atomic access is coherent like a relaxed atomic, and synchronizes nothing. A volatile access is a
// relaxed atomic of device scope; within a work-group, volatile accesses also keep their order.

#include "simulator/reordering/execution_graph.hpp"

namespace clsim {

/// The coherence order and reads-from relation of a graph, indexed by event. The n-th write to a cell has
/// coherence index 2n and the reads of its value have 2n + 1, so reads of the initial value have 1.
struct ExecutionWitness {
  std::vector<std::uint32_t> coherenceIndex;
  std::vector<ShadowedValue> readValue;
  std::vector<ShadowedValue> writtenValue;

  /// Returns the write that `read`, a load or a read-modify-write, reads from; nullopt for the initial value.
  [[nodiscard]] std::optional<std::size_t> findSourceWrite(const ExecutionGraph& graph,
                                                           std::size_t read) const;
  [[nodiscard]] std::optional<std::size_t> findLastWrite(const GraphCell& cell) const;
};

/// Returns the part of happens-before in `space` that is independent of reads-from. It is not transitively
/// closed.
EventRelation getSequencedBefore(const ExecutionGraph& graph, FenceSpace space);

/// Whether `witness` satisfies happens-before, coherence and the total order of seq_cst operations.
bool isConsistent(const ExecutionGraph& graph, const ExecutionWitness& witness);

/// Whether no value is out of thin air: the dependencies and reads-from together have no cycle.
bool isThinAirFree(const ExecutionGraph& graph, const ExecutionWitness& witness);

} // namespace clsim

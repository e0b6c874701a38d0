#pragma once

// The dependency relation between the scheduler steps of a trace, for partial-order reduction and schedule
// shrinking.

#include "features/search/trace.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace clsim {

/// A byte range that a step reads or writes. Shared device state is modeled as synthetic bytes.
struct AccessFootprint {
  std::uint64_t region = 0;
  std::uint64_t offset = 0;
  std::uint32_t size = 1;
  bool writes = true;
};

/// Two steps of different warps commute if their footprints do not conflict.
using Footprints = std::vector<AccessFootprint>;

/// Returns whether a footprint of `left` overlaps one of `right`, and at least one of the two writes.
bool haveConflict(const Footprints& left, const Footprints& right);

/// The device state, besides memory and `printf` output, that makes the order of steps observable.
struct SharedState {
  bool hasGroupCaches = false; ///< Weak memory: an uncached read by one warp changes what its group reads.
  bool hasSharedSlots =
      false; ///< The order in which groups exit determines when, and in which slot, the next starts.
};

/// Replaces the contents of `footprints` by the footprints of `step`.
void collectFootprints(const Trace& trace, StepIndex step, SharedState sharedState, Footprints& footprints);

/// The partial order of the steps of a complete trace, which every equivalent run respects.
class DependencyGraph {
public:
  static constexpr std::uint32_t kNoSyncEdge = ~std::uint32_t{0};

  struct Node {
    std::uint32_t warp = 0;       ///< An index into getWarps().
    StepIndex previous = kNoStep; ///< The previous step of the same warp.
    /// What the warp waited for before this step; an index into getSyncEdges().
    std::uint32_t syncEdge = kNoSyncEdge;
    /// The range of `conflicts_` that getConflicts() returns.
    std::uint32_t firstConflict = 0;
    std::uint32_t conflictCount = 0;
  };

  DependencyGraph(const Trace& trace, SharedState sharedState);

  /// Returns the warps that ran at least one step, sorted.
  [[nodiscard]] const std::vector<WarpId>& getWarps() const { return warps_; }
  [[nodiscard]] const std::vector<Node>& getNodes() const { return nodes_; }
  /// Returns the source steps of each synchronization edge: the arrivals at a barrier or, for a queued group,
  /// the last steps of the previous group in its slot.
  [[nodiscard]] const std::vector<std::vector<StepIndex>>& getSyncEdges() const { return syncEdges_; }
  /// Returns the latest steps of other warps that conflict with `step`, in descending order.
  [[nodiscard]] std::span<const StepIndex> getConflicts(StepIndex step) const {
    return std::span(conflicts_).subspan(nodes_[step].firstConflict, nodes_[step].conflictCount);
  }

private:
  void addProgramOrder(const Trace& trace);
  void addConflictOrder(const Trace& trace, SharedState sharedState);
  [[nodiscard]] std::uint32_t findWarpIndex(WarpId warp) const;

  std::vector<WarpId> warps_;
  std::vector<Node> nodes_;
  std::vector<std::vector<StepIndex>> syncEdges_;
  std::vector<StepIndex> conflicts_;
};

} // namespace clsim

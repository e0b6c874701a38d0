#pragma once

// Builds the events and relations of one run, on which the axioms of axioms.hpp are checked.

#include "core/device_model.hpp"
#include "simulator/reordering/access_log.hpp"

#include <bitset>
#include <optional>
#include <vector>

namespace clsim {

inline constexpr std::size_t kMaxGraphEventCount = 128;
using EventSet = std::bitset<kMaxGraphEventCount>;
/// For each event, the set of its predecessors.
using EventRelation = std::vector<EventSet>;

void closeTransitively(EventRelation& relation);
bool hasCycle(EventRelation relation);

/// An access, a fence or a sync point. The last two use only some members of LoggedAccess.
struct GraphEvent : LoggedAccess {
  enum class Kind : std::uint8_t { Access, Fence, SyncPoint };

  Kind kind = Kind::Access;
  unsigned spaces = 0;     ///< The address spaces that it accesses or orders, as fence flags.
  bool isVolatile = false; ///< Set only for a non-atomic access.
  /// Whether it is a later iteration's read in a possible spin loop. Its value is not varied: an older value
  /// would only repeat the loop, without end.
  bool isRepeatedSpinRead = false;
  const Site* anySite = nullptr; ///< Unlike `site`, this is also set for a fence or a sync point.

  /// Whether a release can synchronize with an acquire through this access.
  [[nodiscard]] bool canSynchronize() const { return isAtomic || isVolatile; }
};

struct GraphCell {
  std::uint64_t offset = 0;
  ObjectId object = 0;
  FenceSpace space = GlobalMemory;
  ShadowedValue initialValue;
  std::optional<std::size_t> lastWrite;
  std::vector<std::size_t> writes;
  std::vector<std::size_t> reads; ///< Excludes read-modify-writes.
};

/// The conflicting accesses of one run, and the synchronization between them. They determine the rest of the
/// run.
struct ExecutionGraph {
  std::vector<GraphEvent> events; ///< In execution order. GraphEvent::cell indexes `cells`.
  std::vector<GraphCell> cells;
  EventRelation sequenced;     ///< Program order. A sync point belongs to each of its work-items.
  EventRelation lockstepOrder; ///< Between accesses to one cell by lanes of one warp.
  /// The reads that decide whether an event happens, its address and its value. Until these are measured, all
  /// the events that are sequenced before it.
  EventRelation dependsOn;
  std::uint32_t subGroupSize = 1;

  [[nodiscard]] AccessReordering makeForcedRead(const GraphEvent& event, ShadowedValue value) const {
    return {
        .access = event.id, .forcedReadValue = value, .site = event.site, .offset = cells[event.cell].offset};
  }
};

/// Returns the graph of the accesses in `log` to the `conflicting` cells, or nullopt if it would exceed
/// kMaxGraphEventCount.
std::optional<ExecutionGraph> buildExecutionGraph(const AccessLog& log, const std::vector<bool>& conflicting,
                                                  const DeviceModel& device, bool assumeLockstep);
/// Like the above, with findConflictingCells(). Also returns nullopt if that fails or `log` is truncated.
std::optional<ExecutionGraph> buildExecutionGraph(const AccessLog& log, const DeviceModel& device,
                                                  bool assumeLockstep);

} // namespace clsim

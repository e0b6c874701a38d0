#include "features/search/dependency_graph.hpp"

#include "core/kernel_model.hpp"
#include "core/random.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

namespace clsim {
namespace {

/// Offsets of the synthetic bytes. They are in the null object, which is never accessed.
enum DeviceStateOffset : std::uint8_t { kOutput, kSlots, kGroupCopies };

/// Returns the region of the per-group copy of `object`.
std::uint64_t getGroupCopyRegion(ObjectId object, GroupId group) {
  return AccessEvent{.item = {group}, .object = object, .isLocal = true}.getRegion();
}

/// Returns, for each object, the largest power of two that divides the offset and size of all its accesses.
std::vector<std::uint64_t> computeCellSizes(const Trace& trace) {
  std::vector<std::uint64_t> sizes(trace.kernel->objects.size());
  sizes[0] = 1;
  for (const AccessEvent& access : trace.accesses)
    sizes[access.object] |= access.offset | access.size;
  for (std::uint64_t& size : sizes)
    size = std::max<std::uint64_t>(size & (0 - size), 1);
  return sizes;
}

/// The region and the offset of a cell.
using CellKey = std::pair<std::uint64_t, std::uint64_t>;

struct CellHash {
  std::size_t operator()(const CellKey& key) const { return mixBits(key.first) + key.second; }
};

/// The latest accesses to a byte range that every access covers either fully or not at all.
struct Cell {
  StepIndex write = kNoStep;
  std::vector<StepIndex> reads; ///< The reads since `write`.

  /// Also appends the latest earlier steps that conflict with the access to `conflicting`.
  void recordAccess(StepIndex step, bool writes, std::vector<StepIndex>& conflicting) {
    if (write != kNoStep)
      conflicting.push_back(write);
    if (writes) {
      conflicting.insert(conflicting.end(), reads.begin(), reads.end());
      reads.clear();
      write = step;
    } else {
      reads.push_back(step);
    }
  }
};

} // namespace

bool haveConflict(const Footprints& left, const Footprints& right) {
  return std::ranges::any_of(left, [&](const AccessFootprint& a) {
    return std::ranges::any_of(right, [&](const AccessFootprint& b) {
      return (a.writes || b.writes) && a.region == b.region && a.offset < b.offset + b.size &&
             b.offset < a.offset + a.size;
    });
  });
}

void collectFootprints(const Trace& trace, StepIndex step, SharedState sharedState, Footprints& footprints) {
  footprints.clear();
  const ScheduleStep& scheduleStep = trace.steps[step];
  const GroupId group = scheduleStep.warp.group;
  for (const AccessEvent& access : trace.getAccesses(step)) {
    footprints.push_back({access.getRegion(), access.offset, access.size, access.writes});
    if (sharedState.hasGroupCaches && !access.isLocal)
      footprints.push_back({getGroupCopyRegion(access.object, group), access.offset, access.size,
                            trace.kernel->hasFineGrainedSync || access.isAtomic || access.site->isVolatile});
  }
  if (sharedState.hasSharedSlots && scheduleStep.blocksOrExits)
    footprints.push_back({.offset = kSlots});
  if (scheduleStep.hasPrintf)
    footprints.push_back({.offset = kOutput});
  // An asynchronous copy's accesses belong to the step of whichever warp triggers it.
  if (scheduleStep.hasAsyncCopy)
    footprints.push_back({getGroupCopyRegion(0, group), kGroupCopies});
}

DependencyGraph::DependencyGraph(const Trace& trace, SharedState sharedState) : nodes_(trace.steps.size()) {
  for (const ScheduleStep& scheduleStep : trace.steps)
    if (warps_.empty() || warps_.back() != scheduleStep.warp)
      warps_.push_back(scheduleStep.warp);
  std::ranges::sort(warps_);
  warps_.erase(std::ranges::unique(warps_).begin(), warps_.end());
  addProgramOrder(trace);
  addConflictOrder(trace, sharedState);
}

std::uint32_t DependencyGraph::findWarpIndex(WarpId warp) const {
  return static_cast<std::uint32_t>(std::ranges::lower_bound(warps_, warp) - warps_.begin());
}

void DependencyGraph::addProgramOrder(const Trace& trace) {
  std::vector<StepIndex> latestSteps(warps_.size(), kNoStep);
  std::vector<std::uint32_t> pendingSyncEdges(warps_.size(), kNoSyncEdge);
  const auto addSyncEdge = [&](const BarrierRelease& arriving, GroupId resumingGroup) {
    const auto forEachWarp = [&](GroupId group, const auto& visit) {
      for (std::uint32_t warp = findWarpIndex({group, arriving.firstWarp});
           warp < warps_.size() && warps_[warp] <= WarpId{group, arriving.lastWarp}; ++warp)
        visit(warp);
    };
    const auto syncEdge = static_cast<std::uint32_t>(syncEdges_.size());
    std::vector<StepIndex>& steps = syncEdges_.emplace_back();
    forEachWarp(arriving.group, [&](std::uint32_t warp) {
      if (latestSteps[warp] != kNoStep)
        steps.push_back(latestSteps[warp]);
    });
    forEachWarp(resumingGroup, [&](std::uint32_t warp) { pendingSyncEdges[warp] = syncEdge; });
  };

  std::map<std::uint32_t, GroupId> groupsBySlot;
  auto start = trace.starts.begin();
  auto release = trace.barrierReleases.begin();
  for (StepIndex step = 0; step < nodes_.size(); ++step) {
    for (; release != trace.barrierReleases.end() && release->nextStep == step; ++release)
      addSyncEdge(*release, release->group);
    for (; start != trace.starts.end() && start->nextStep == step; ++start)
      if (const auto [occupant, isFirst] = groupsBySlot.emplace(start->slot, start->group); !isFirst)
        addSyncEdge({std::exchange(occupant->second, start->group), 0, ~std::uint32_t{0}}, start->group);
    Node& node = nodes_[step];
    node.warp = findWarpIndex(trace.steps[step].warp);
    node.previous = std::exchange(latestSteps[node.warp], step);
    node.syncEdge = std::exchange(pendingSyncEdges[node.warp], kNoSyncEdge);
  }
}

void DependencyGraph::addConflictOrder(const Trace& trace, SharedState sharedState) {
  const std::vector<std::uint64_t> sizes = computeCellSizes(trace);
  std::unordered_map<CellKey, Cell, CellHash> cells;
  Footprints footprints;
  std::vector<StepIndex> conflicting;
  for (StepIndex step = 0; step < nodes_.size(); ++step) {
    collectFootprints(trace, step, sharedState, footprints);
    conflicting.clear();
    for (const AccessFootprint& footprint : footprints) {
      const std::uint64_t size = sizes[static_cast<ObjectId>(footprint.region)];
      for (std::uint64_t offset = footprint.offset; offset < footprint.offset + footprint.size;
           offset += size)
        cells[{footprint.region, offset}].recordAccess(step, footprint.writes, conflicting);
    }
    Node& node = nodes_[step];
    std::erase_if(conflicting, [&](StepIndex other) { return nodes_[other].warp == node.warp; });
    std::ranges::sort(conflicting, std::greater{});
    node.firstConflict = static_cast<std::uint32_t>(conflicts_.size());
    conflicts_.insert(conflicts_.end(), conflicting.begin(), std::ranges::unique(conflicting).begin());
    node.conflictCount = static_cast<std::uint32_t>(conflicts_.size()) - node.firstConflict;
  }
}

} // namespace clsim

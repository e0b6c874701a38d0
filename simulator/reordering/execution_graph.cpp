#include "simulator/reordering/execution_graph.hpp"

#include "simulator/reordering/conflicts.hpp"

#include <algorithm>
#include <set>

namespace clsim {
namespace {

using enum GraphEvent::Kind;

class GraphBuilder {
public:
  GraphBuilder(const AccessLog& log, const std::vector<bool>& conflicting)
      : log_(log), conflicting_(conflicting) {}

  bool collectEvents() {
    std::size_t accessCount = 0;
    for (LogIndex index = 0; index < log_.accesses.size() && accessCount <= kMaxGraphEventCount; ++index)
      if (const LoggedAccess& access = log_.accesses[index]; conflicting_[access.cell]) {
        ++accessCount;
        conflictingItems_.insert(access.id.item);
        lastAccesses_[access.id.item.group] = index;
      }
    auto sync = log_.syncEvents.begin();
    for (LogIndex index = 0; index < log_.accesses.size() && isWithinLimit(accessCount); ++index) {
      for (; sync != log_.syncEvents.end() && sync->nextAccess == index && isWithinLimit(accessCount); ++sync)
        add(*sync);
      if (conflicting_[log_.accesses[index].cell])
        add(index);
    }
    return isWithinLimit(accessCount);
  }

  ExecutionGraph buildRelations(const DeviceModel& device, bool assumeLockstep) {
    const std::vector<GraphEvent>& events = graph_.events;
    graph_.subGroupSize = device.subGroupSize;
    graph_.sequenced = graph_.lockstepOrder = EventRelation(events.size());
    for (std::size_t later = 0; later < events.size(); ++later)
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const GraphEvent& a = events[earlier];
        const GraphEvent& b = events[later];
        graph_.sequenced[later][earlier] = haveCommonItem(earlier, later);
        // A compiler ignores the other lanes, so it may move a non-atomic load past their stores.
        graph_.lockstepOrder[later][earlier] = a.kind == Access && b.kind == Access && a.cell == b.cell &&
                                               a.isInSameWarp(b, device.warpSize) &&
                                               (b.writes || b.canSynchronize() || assumeLockstep);
      }
    graph_.dependsOn = graph_.sequenced;
    return std::move(graph_);
  }

private:
  [[nodiscard]] bool isWithinLimit(std::size_t accessCount) const {
    return std::max(accessCount, graph_.events.size()) <= kMaxGraphEventCount;
  }

  void add(LogIndex index) {
    const LoggedAccess& access = log_.accesses[index];
    const LoggedCell& cell = log_.getCell(access);
    const auto [entry, isNew] = cellIndices_.try_emplace(access.cell, graph_.cells.size());
    if (isNew)
      graph_.cells.push_back({cell.offset, cell.object, cell.space, cell.initialValue});
    GraphCell& graphCell = graph_.cells[entry->second];
    (access.writes ? graphCell.writes : graphCell.reads).push_back(graph_.events.size());
    if (cell.lastWrite == index && cell.remainingDelay == 0)
      graphCell.lastWrite = graph_.events.size();

    GraphEvent event{access, Access, 1U << cell.space, !access.isAtomic && access.site->isVolatile};
    event.cell = entry->second;
    event.scope = event.isVolatile ? MemoryScope::Device : event.scope;
    event.isRepeatedSpinRead =
        access.reads && access.site->mayPoll &&
        std::ranges::any_of(graph_.events, [&](const GraphEvent& earlier) {
          return earlier.site == event.site && earlier.id.item == event.id.item && earlier.cell == event.cell;
        });
    add(event, {access.id.item.local});
  }

  void add(const SyncEvent& sync) {
    const auto last = lastAccesses_.find(sync.group);
    const auto previous = latestEvents_.find(sync.group);
    if (last == lastAccesses_.end() || previous == latestEvents_.end() || last->second < sync.nextAccess ||
        (!sync.isSyncPoint && !conflictingItems_.contains({sync.group, sync.items.front()})))
      return;
    // Consecutive barriers with no event between them are equivalent to one.
    if (sync.items.empty() && localIds_[previous->second].empty()) {
      graph_.events[previous->second].spaces |= sync.flags;
      return;
    }
    add({{.id = {{sync.group, sync.items.empty() ? 0 : sync.items.front()}},
          .order = sync.order,
          .scope = sync.scope},
         sync.isSyncPoint ? SyncPoint : Fence,
         sync.flags},
        sync.items);
    graph_.events.back().anySite = sync.site;
  }

  void add(const GraphEvent& event, std::vector<std::uint32_t> localIds) {
    latestEvents_[event.id.item.group] = graph_.events.size();
    graph_.events.push_back(event);
    graph_.events.back().anySite = event.site;
    localIds_.push_back(std::move(localIds));
  }

  [[nodiscard]] bool haveCommonItem(std::size_t a, std::size_t b) const {
    return graph_.events[a].id.item.group == graph_.events[b].id.item.group &&
           (localIds_[a].empty() || localIds_[b].empty() ||
            std::ranges::find_first_of(localIds_[a], localIds_[b]) != localIds_[a].end());
  }

  const AccessLog& log_;
  const std::vector<bool>& conflicting_;
  ExecutionGraph graph_;
  std::vector<std::vector<std::uint32_t>> localIds_; ///< For each event; empty for the entire group.
  std::set<ItemId> conflictingItems_;
  std::map<GroupId, LogIndex> lastAccesses_;
  std::map<GroupId, std::size_t> latestEvents_;
  std::map<std::uint32_t, std::uint32_t> cellIndices_;
};

} // namespace

void closeTransitively(EventRelation& relation) {
  for (std::size_t intermediate = 0; intermediate < relation.size(); ++intermediate)
    for (EventSet& predecessors : relation)
      if (predecessors[intermediate])
        predecessors |= relation[intermediate];
}

bool hasCycle(EventRelation relation) {
  closeTransitively(relation);
  for (std::size_t event = 0; event < relation.size(); ++event)
    if (relation[event][event])
      return true;
  return false;
}

std::optional<ExecutionGraph> buildExecutionGraph(const AccessLog& log, const std::vector<bool>& conflicting,
                                                  const DeviceModel& device, bool assumeLockstep) {
  GraphBuilder builder(log, conflicting);
  return builder.collectEvents() ? std::optional(builder.buildRelations(device, assumeLockstep))
                                 : std::nullopt;
}

std::optional<ExecutionGraph> buildExecutionGraph(const AccessLog& log, const DeviceModel& device,
                                                  bool assumeLockstep) {
  const std::optional<std::vector<bool>> conflicting =
      log.isComplete ? findConflictingCells(log) : std::nullopt;
  return conflicting ? buildExecutionGraph(log, *conflicting, device, assumeLockstep) : std::nullopt;
}

} // namespace clsim

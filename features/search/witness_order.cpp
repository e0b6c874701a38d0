#include "features/search/witness_order.hpp"

#include <algorithm>
#include <set>

namespace clsim {
namespace {

/// The reordering that scheduling an event next would need, from cheapest to most expensive.
enum class ReorderingCost : std::uint8_t {
  None,
  OverwritesPendingRead,
  ReadsStaleValue,
  WritesOutOfOrder,
  ReadsFutureValue
};

ReorderingCost computeReorderingCost(const ExecutionGraph& graph, const ExecutionWitness& witness,
                                     EventSet done, std::size_t index) {
  const GraphEvent& event = graph.events[index];
  if (event.kind != GraphEvent::Kind::Access)
    return ReorderingCost::None;
  const GraphCell& cell = graph.cells[event.cell];
  const auto isPendingPredecessor = [&](std::size_t other) {
    return !done[other] && witness.coherenceIndex[other] < witness.coherenceIndex[index];
  };
  const auto isDoneSuccessor = [&](std::size_t other) {
    return done[other] && witness.coherenceIndex[other] > witness.coherenceIndex[index];
  };
  if (std::ranges::any_of(cell.writes, isPendingPredecessor))
    return event.reads && witness.readValue[index] != cell.initialValue ? ReorderingCost::ReadsFutureValue
                                                                        : ReorderingCost::WritesOutOfOrder;
  if (std::ranges::any_of(cell.writes, isDoneSuccessor))
    return ReorderingCost::ReadsStaleValue;
  return event.writes && std::ranges::any_of(cell.reads, isPendingPredecessor)
             ? ReorderingCost::OverwritesPendingRead
             : ReorderingCost::None;
}

class AccessOrderPolicy final : public SchedulePolicy {
public:
  AccessOrderPolicy(std::span<const AccessId> order, const AccessLog& log, std::uint32_t warpSize)
      : order_(order), log_(log), warpSize_(warpSize) {}

  [[nodiscard]] bool isPreemptive() const override { return true; }

  GroupId selectNextGroup(std::uint32_t /*started*/, std::uint32_t /*count*/) override {
    for (const AccessId& access : order_)
      if (started_.insert(access.item.group).second)
        return access.item.group;
    while (!started_.insert(GroupId{nextUnlistedGroup_}).second)
      ++nextUnlistedGroup_;
    return GroupId{nextUnlistedGroup_};
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    for (; processedCount_ < log_.accesses.size(); ++processedCount_)
      ++accessCounts_[log_.accesses[processedCount_].id.item];
    for (const AccessId& access : order_) {
      if (accessCounts_[access.item] > access.ordinal)
        continue;
      if (const WarpId warp{access.item.group, access.item.local / warpSize_}; ready.contains(warp))
        return warp;
      // Its warp may be waiting at a barrier, so run another warp of the group.
      const WarpId first{access.item.group, 0};
      if (const WarpId other = ready.contains(first) ? first : ready.getNextAfter(first);
          other.group == first.group)
        return other;
    }
    return ready.getLowest();
  }

private:
  std::span<const AccessId> order_;
  const AccessLog& log_;
  std::uint32_t warpSize_;
  std::size_t processedCount_ = 0;
  std::map<ItemId, std::uint32_t> accessCounts_;
  std::set<GroupId> started_;
  std::uint32_t nextUnlistedGroup_ = 0;
};

} // namespace

std::vector<AccessId> linearizeWitness(const ExecutionGraph& graph, const ExecutionWitness& witness) {
  std::vector<AccessId> order;
  for (EventSet done; done.count() < graph.events.size();) {
    std::optional<std::tuple<ReorderingCost, bool, std::size_t>> best;
    for (std::size_t index = 0; index < graph.events.size(); ++index)
      if (!done[index] && (graph.sequenced[index] & ~done).none()) {
        const bool switchesItem = !order.empty() && order.back().item != graph.events[index].id.item;
        const std::tuple rank(computeReorderingCost(graph, witness, done, index), switchesItem, index);
        best = std::min(best.value_or(rank), rank);
      }
    const std::size_t next = std::get<2>(best.value());
    done.set(next);
    if (graph.events[next].kind == GraphEvent::Kind::Access)
      order.push_back(graph.events[next].id);
  }
  return order;
}

std::unique_ptr<SchedulePolicy> makeAccessOrderPolicy(std::span<const AccessId> order, const AccessLog& log,
                                                      std::uint32_t warpSize) {
  return std::make_unique<AccessOrderPolicy>(order, log, warpSize);
}

} // namespace clsim

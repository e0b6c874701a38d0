#include "simulator/reordering/axioms.hpp"

#include "memory-model/happens_before.hpp"

#include <algorithm>

namespace clsim {
namespace {

using enum GraphEvent::Kind;

constexpr std::array kSpaces = {LocalMemory, GlobalMemory};

bool isSeqCst(const GraphEvent& event) {
  return event.kind != SyncPoint && event.order == MemoryOrder::SequentiallyConsistent;
}

std::optional<std::size_t> findWriteAt(const GraphCell& cell, const ExecutionWitness& witness,
                                       std::uint32_t coherenceIndex) {
  const auto write = std::ranges::find(cell.writes, coherenceIndex,
                                       [&](std::size_t event) { return witness.coherenceIndex[event]; });
  return write == cell.writes.end() ? std::nullopt : std::optional(*write);
}

class AxiomChecker {
public:
  AxiomChecker(const ExecutionGraph& graph, const ExecutionWitness& witness)
      : graph_(graph), events_(graph.events), witness_(witness),
        happensBefore_{getSequencedBefore(graph, LocalMemory), getSequencedBefore(graph, GlobalMemory)} {
    for (std::size_t read = 0; read < events_.size(); ++read)
      if (events_[read].reads && events_[read].canSynchronize())
        synchronizeRead(read);
    for (EventRelation& relation : happensBefore_)
      closeTransitively(relation);
  }

  [[nodiscard]] bool areSatisfied() const { return isCoherent() && !hasCycle(getTotalOrderConstraints()); }

private:
  [[nodiscard]] bool scopeIncludes(std::size_t event, std::size_t other) const {
    return isInScope(events_[event].scope, events_[event].id.item, events_[other].id.item,
                     graph_.subGroupSize);
  }

  [[nodiscard]] bool isMatchingFence(std::size_t fence, std::size_t access) const {
    return events_[fence].kind == Fence && (events_[fence].spaces & events_[access].spaces) != 0 &&
           events_[fence].id.item == events_[access].id.item;
  }

  /// Synchronizes `read` with each write that heads a release sequence containing its source.
  void synchronizeRead(std::size_t read) {
    const GraphCell& cell = graph_.cells[events_[read].cell];
    std::optional<ItemId> storingItem; // Only a work-item's own stores continue its release sequence.
    for (std::optional head = witness_.findSourceWrite(graph_, read); head && events_[*head].canSynchronize();
         head = findWriteAt(cell, witness_, witness_.coherenceIndex[*head] - 2)) {
      const GraphEvent& write = events_[*head];
      const bool isHead = !storingItem || storingItem == write.id.item;
      if (isHead && scopeIncludes(*head, read) && scopeIncludes(read, *head))
        addSynchronizesWith(*head, read);
      if (!write.reads && !isHead)
        break;
      storingItem = write.reads ? storingItem : write.id.item;
    }
  }

  void addSynchronizesWith(std::size_t write, std::size_t read) {
    for (std::size_t from = 0; from <= write; ++from) {
      if (!(from == write || isMatchingFence(from, write)) || !hasReleaseSemantics(events_[from].order) ||
          !scopeIncludes(from, read))
        continue;
      for (std::size_t to = read; to < events_.size(); ++to)
        if ((to == read || isMatchingFence(to, read)) && hasAcquireSemantics(events_[to].order) &&
            scopeIncludes(to, write))
          for (const FenceSpace space : kSpaces)
            if (hasFenceFlag(events_[from].spaces & events_[to].spaces, space) ||
                (isSeqCst(events_[from]) && isSeqCst(events_[to])))
              happensBefore_[space][to][from] = true;
    }
  }

  [[nodiscard]] bool haveSameCell(std::size_t a, std::size_t b) const {
    return events_[a].kind == Access && events_[b].kind == Access && events_[a].cell == events_[b].cell;
  }

  [[nodiscard]] bool isCoherent() const {
    for (std::size_t b = 0; b < events_.size(); ++b) {
      if (happensBefore_[LocalMemory][b][b] || happensBefore_[GlobalMemory][b][b])
        return false;
      for (std::size_t a = 0; a < events_.size(); ++a)
        if (haveSameCell(a, b) && happensBefore_[graph_.cells[events_[b].cell].space][b][a] &&
            witness_.coherenceIndex[a] > witness_.coherenceIndex[b])
          return false;
    }
    return true;
  }

  /// Whether events `a` and `b` belong to the same total order.
  [[nodiscard]] bool areInSameTotalOrder(std::size_t a, std::size_t b) const {
    if (events_[a].isVolatile && events_[b].isVolatile)
      return events_[a].id.item.group == events_[b].id.item.group;
    return isSeqCst(events_[a]) && isSeqCst(events_[b]) && scopeIncludes(a, b) && scopeIncludes(b, a);
  }

  /// Returns `event` and, if it is a fence, the accesses that it orders: after it if `includesLater`, else
  /// before it.
  [[nodiscard]] EventSet getRepresentedEvents(std::size_t event, bool includesLater) const {
    EventSet set;
    for (std::size_t other = 0; other < events_.size(); ++other)
      set[other] = other == event || ((other > event) == includesLater && events_[other].kind == Access &&
                                      isMatchingFence(event, other));
    return set;
  }

  [[nodiscard]] EventRelation getTotalOrderConstraints() const {
    const std::size_t count = events_.size();
    EventRelation constraints(count);
    for (std::size_t b = 0; b < count; ++b) {
      if (!isSeqCst(events_[b]) && !events_[b].isVolatile)
        continue;
      EventSet earlier;
      const EventSet targets = getRepresentedEvents(b, false);
      for (std::size_t target = 0; target < count; ++target)
        if (targets[target])
          earlier |= getPredecessors(target, events_[b].isVolatile);
      for (std::size_t a = 0; a < count; ++a)
        constraints[b][a] = a != b && areInSameTotalOrder(a, b) &&
                            (graph_.sequenced[b][a] || (getRepresentedEvents(a, true) & earlier).any());
    }
    return constraints;
  }

  /// Returns the events that happen before `event`, or that wrote or read a value which it overwrites.
  [[nodiscard]] EventSet getPredecessors(std::size_t event, bool includesReadsFrom) const {
    EventSet set = happensBefore_[LocalMemory][event] | happensBefore_[GlobalMemory][event];
    for (std::size_t other = 0; other < events_.size(); ++other)
      if (haveSameCell(other, event) &&
          (events_[event].writes || (includesReadsFrom && events_[other].writes)) &&
          witness_.coherenceIndex[other] < witness_.coherenceIndex[event])
        set[other] = true;
    return set;
  }

  const ExecutionGraph& graph_;
  const std::vector<GraphEvent>& events_;
  const ExecutionWitness& witness_;
  std::array<EventRelation, kSpaces.size()> happensBefore_;
};

} // namespace

std::optional<std::size_t> ExecutionWitness::findSourceWrite(const ExecutionGraph& graph,
                                                             std::size_t read) const {
  return findWriteAt(graph.cells[graph.events[read].cell], *this, (coherenceIndex[read] - 1) & ~1U);
}

std::optional<std::size_t> ExecutionWitness::findLastWrite(const GraphCell& cell) const {
  return findWriteAt(cell, *this, static_cast<std::uint32_t>(2 * cell.writes.size()));
}

EventRelation getSequencedBefore(const ExecutionGraph& graph, FenceSpace space) {
  EventSet members; // A seq_cst access orders both address spaces, whichever it is in.
  for (std::size_t event = 0; event < graph.events.size(); ++event)
    members[event] = hasFenceFlag(graph.events[event].spaces, space) || isSeqCst(graph.events[event]);
  EventRelation relation(graph.events.size());
  for (std::size_t event = 0; event < relation.size(); ++event)
    relation[event] = members[event] ? graph.sequenced[event] & members : EventSet();
  return relation;
}

bool isConsistent(const ExecutionGraph& graph, const ExecutionWitness& witness) {
  return AxiomChecker(graph, witness).areSatisfied();
}

bool isThinAirFree(const ExecutionGraph& graph, const ExecutionWitness& witness) {
  EventRelation constraints = graph.dependsOn;
  for (std::size_t event = 0; event < constraints.size(); ++event) {
    // No work-item leaves a sync point before all have arrived, whichever address spaces it orders.
    for (std::size_t earlier = 0; earlier < event; ++earlier)
      if (graph.sequenced[event][earlier] &&
          (graph.events[event].kind == SyncPoint || graph.events[earlier].kind == SyncPoint))
        constraints[event][earlier] = true;
    if (const auto source = graph.events[event].reads ? witness.findSourceWrite(graph, event) : std::nullopt)
      constraints[event][*source] = true;
  }
  return !hasCycle(std::move(constraints));
}

} // namespace clsim

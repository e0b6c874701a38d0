#include "simulator/reordering/witnesses.hpp"

#include "runtime/operations/arithmetic.hpp"

#include <algorithm>

namespace clsim {
namespace {

/// The budget for finding one witness of recorded values. Those constrain the search, so it is rarely
/// exhausted.
constexpr std::uint64_t kWitnessStepBudget = 1'000'000;

/// For each cell, enumerates the orders of its writes, and then the positions of its reads among them.
class WitnessEnumerator {
public:
  WitnessEnumerator(const ExecutionGraph& graph, WitnessValues values, std::uint64_t& stepBudget,
                    const std::function<bool(const ExecutionWitness&)>& visit)
      : graph_(graph), isAsRecorded_(values == WitnessValues::AsRecorded), stepBudget_(stepBudget),
        visit_(visit), mustPrecede_(graph.lockstepOrder) {
    witness_.coherenceIndex.resize(graph.events.size());
    witness_.readValue = witness_.writtenValue = std::vector<ShadowedValue>(graph.events.size());
    for (const FenceSpace space : {LocalMemory, GlobalMemory}) {
      EventRelation order = getSequencedBefore(graph, space);
      closeTransitively(order);
      for (std::size_t event = 0; event < order.size(); ++event)
        if (graph.events[event].spaces == 1U << space)
          mustPrecede_[event] |= order[event];
    }
  }

  /// Returns whether to continue the enumeration, as do orderWrites() and orderReads().
  bool enumerateFromCell(std::size_t cell) {
    if (cell < graph_.cells.size())
      return orderWrites(cell, 0, graph_.cells[cell].initialValue);
    return consumeSteps(graph_.events.size()) && (!isConsistent(graph_, witness_) || visit_(witness_));
  }

private:
  bool consumeSteps(std::uint64_t stepCount) {
    stepBudget_ -= std::min(stepBudget_, stepCount);
    return stepBudget_ > 0;
  }

  [[nodiscard]] bool mayRead(std::size_t read, ShadowedValue value) const {
    const GraphEvent& event = graph_.events[read];
    return !event.reads || !(isAsRecorded_ || event.isRepeatedSpinRead) || event.readValue == value;
  }

  [[nodiscard]] ShadowedValue computeWrittenValue(const GraphEvent& write, ShadowedValue oldValue) const {
    if (!write.reads || oldValue == write.readValue)
      return write.writtenValue;
    const auto& site = write.site->as<op::Atomic>();
    if (site.kind == AtomicKind::Exchange)
      return write.writtenValue;
    return oldValue.isDefined ? ShadowedValue{computeAtomicResult(site.kind, site.type, oldValue.bits,
                                                                  write.operand, write.expected) &
                                              makeByteMask(site.getByteCount())}
                              : oldValue;
  }

  bool orderWrites(std::size_t cellIndex, std::uint32_t orderedCount, ShadowedValue value) {
    const GraphCell& cell = graph_.cells[cellIndex];
    if (orderedCount == cell.writes.size()) {
      const bool hasRecordedFinalValue =
          cell.writes.empty() || (cell.lastWrite && graph_.events[*cell.lastWrite].writtenValue == value);
      return (isAsRecorded_ && !hasRecordedFinalValue) || orderReads(cellIndex, 0);
    }
    for (const std::size_t write : cell.writes) {
      const auto isPendingPredecessor = [&](std::size_t other) {
        return witness_.coherenceIndex[other] == 0 && mustPrecede_[write][other];
      };
      if (witness_.coherenceIndex[write] != 0 || !mayRead(write, value) ||
          std::ranges::any_of(cell.writes, isPendingPredecessor))
        continue;
      witness_.coherenceIndex[write] = 2 * (orderedCount + 1);
      witness_.readValue[write] = value;
      witness_.writtenValue[write] = computeWrittenValue(graph_.events[write], value);
      if (!consumeSteps(1) || !orderWrites(cellIndex, orderedCount + 1, witness_.writtenValue[write]))
        return false;
      witness_.coherenceIndex[write] = 0;
    }
    return true;
  }

  bool orderReads(std::size_t cellIndex, std::size_t orderedCount) {
    const GraphCell& cell = graph_.cells[cellIndex];
    if (orderedCount == cell.reads.size())
      return enumerateFromCell(cellIndex + 1);
    const std::size_t read = cell.reads[orderedCount];
    std::uint32_t minIndex = 1;
    auto maxIndex = static_cast<std::uint32_t>(2 * cell.writes.size() + 1);
    for (const std::span<const std::size_t> others :
         {std::span(cell.writes), std::span(cell.reads).first(orderedCount)})
      for (const std::size_t other : others) {
        minIndex =
            mustPrecede_[read][other] ? std::max(minIndex, witness_.coherenceIndex[other] | 1U) : minIndex;
        maxIndex = mustPrecede_[other][read] ? std::min(maxIndex, witness_.coherenceIndex[other]) : maxIndex;
      }
    for (std::uint32_t coherenceIndex = minIndex; coherenceIndex <= maxIndex; coherenceIndex += 2) {
      witness_.coherenceIndex[read] = coherenceIndex;
      const std::optional<std::size_t> source = witness_.findSourceWrite(graph_, read);
      witness_.readValue[read] = source ? witness_.writtenValue[*source] : cell.initialValue;
      if (!consumeSteps(1) ||
          (mayRead(read, witness_.readValue[read]) && !orderReads(cellIndex, orderedCount + 1)))
        return false;
    }
    return true;
  }

  const ExecutionGraph& graph_;
  bool isAsRecorded_;
  std::uint64_t& stepBudget_;
  const std::function<bool(const ExecutionWitness&)>& visit_;
  EventRelation mustPrecede_;
  ExecutionWitness witness_;
};

/// Returns the events that change when the values of `reads` are XORed with `flippedBits` and all other reads
/// are fixed.
EventSet findChangedEvents(const ExecutionGraph& graph, EventSet reads, Word flippedBits,
                           const ReorderedRerun& rerun) {
  std::vector<AccessReordering> forcedReads;
  for (std::size_t index = 0; index < graph.events.size(); ++index)
    if (const GraphEvent& event = graph.events[index]; event.reads)
      forcedReads.push_back(graph.makeForcedRead(
          event, reads[index] ? ShadowedValue{event.readValue.bits ^ flippedBits} : event.readValue));
  std::ranges::sort(forcedReads, {}, &AccessReordering::access);
  const AccessLog log = rerun(std::move(forcedReads));

  EventSet changed;
  for (std::size_t index = 0; index < graph.events.size(); ++index) {
    const GraphEvent& event = graph.events[index];
    if (event.kind != GraphEvent::Kind::Access)
      continue;
    const auto rerunAccess = std::ranges::find(log.accesses, event.id, &LoggedAccess::id);
    changed[index] =
        rerunAccess == log.accesses.end() || rerunAccess->site != event.site ||
        log.getCell(*rerunAccess).offset != graph.cells[event.cell].offset ||
        log.getCell(*rerunAccess).object != graph.cells[event.cell].object ||
        (event.isAtomic ? rerunAccess->operand != event.operand || rerunAccess->expected != event.expected
                        : rerunAccess->writtenValue != event.writtenValue);
  }
  return changed;
}

EventRelation measureDependencies(const ExecutionGraph& graph, const ReorderedRerun& rerun) {
  const auto findAffected = [&](EventSet reads) {
    return findChangedEvents(graph, reads, 1, rerun) | findChangedEvents(graph, reads, ~Word{0}, rerun);
  };
  EventRelation dependsOn(graph.events.size());
  EventSet allReads;
  for (std::size_t read = 0; read < dependsOn.size(); ++read) {
    allReads[read] = graph.events[read].reads;
    const EventSet affected = allReads[read] ? findAffected(EventSet().set(read)) : EventSet();
    for (std::size_t event = read + 1; event < dependsOn.size(); ++event)
      dependsOn[event][read] = affected[event];
  }
  // Under `if (a || b)`, changing either read alone may have no effect.
  const EventSet affected = findAffected(allReads);
  for (std::size_t event = 0; event < dependsOn.size(); ++event)
    if (affected[event] && dependsOn[event].none())
      dependsOn[event] = graph.sequenced[event] & allReads;
  return dependsOn;
}

bool hasWitness(const ExecutionGraph& graph, bool mustBeThinAirFree) {
  bool isFound = false;
  std::uint64_t stepBudget = kWitnessStepBudget;
  forEachWitness(graph, WitnessValues::AsRecorded, stepBudget, [&](const ExecutionWitness& witness) {
    isFound = !mustBeThinAirFree || isThinAirFree(graph, witness);
    return !isFound;
  });
  return isFound;
}

} // namespace

bool forEachWitness(const ExecutionGraph& graph, WitnessValues values, std::uint64_t& stepBudget,
                    const std::function<bool(const ExecutionWitness&)>& visit) {
  return WitnessEnumerator(graph, values, stepBudget, visit).enumerateFromCell(0);
}

bool hasThinAirFreeWitness(const ExecutionGraph& graph) {
  return hasWitness(graph, true);
}

bool isAllowedExecution(ExecutionGraph& graph, const ReorderedRerun& rerun) {
  if (hasThinAirFreeWitness(graph))
    return true;
  if (!hasWitness(graph, false))
    return false;
  graph.dependsOn = measureDependencies(graph, rerun);
  return hasThinAirFreeWitness(graph);
}

} // namespace clsim

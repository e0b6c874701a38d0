#include "features/search/reordering_search.hpp"

#include "features/search/witness_order.hpp"
#include "simulator/reordering/conflicts.hpp"
#include "simulator/reordering/validation.hpp"

#include <algorithm>

namespace clsim {
namespace {

/// Most witnesses are forbidden or already visited, and need no run.
constexpr std::uint64_t kWitnessStepsPerRun = 2000;
constexpr std::size_t kMaxWorklistSize = 10'000;
constexpr std::size_t kMaxHoistedLoads = 8;

Fingerprint hashEvent(const AccessId& id, std::initializer_list<std::uint64_t> fields) {
  Hasher hasher;
  hasher.add(static_cast<std::uint64_t>(id.item.group));
  hasher.add(id.item.local);
  hasher.add(id.ordinal);
  for (const std::uint64_t field : fields)
    hasher.add(field);
  return hasher.getHash();
}

/// Returns a hash that is equal for runs whose work-items perform the same events, in any interleaving.
Fingerprint hashShape(const ExecutionGraph& graph) {
  Fingerprint sum = 0;
  for (const GraphEvent& event : graph.events)
    sum += event.kind != GraphEvent::Kind::Access
               ? hashEvent(event.id, {event.anySite->id, event.spaces})
               : hashEvent(event.id, {event.anySite->id, graph.cells[event.cell].object,
                                      graph.cells[event.cell].offset, event.writes ? 1U : 0U, event.operand,
                                      event.expected, event.isAtomic ? 0 : event.writtenValue.bits,
                                      event.isRepeatedSpinRead ? event.readValue.bits : 0});
  return sum;
}

/// Hashes the read values and final writes of `witness`, or of the run itself if `witness` is null.
Fingerprint hashValues(const ExecutionGraph& graph, const ExecutionWitness* witness) {
  Fingerprint sum = 0;
  for (std::size_t index = 0; index < graph.events.size(); ++index)
    if (const GraphEvent& event = graph.events[index]; event.reads) {
      const ShadowedValue found = witness != nullptr ? witness->readValue[index] : event.readValue;
      sum += hashEvent(event.id, {event.anySite->id, found.bits, found.isDefined ? 1U : 0U});
    }
  for (const GraphCell& cell : graph.cells)
    if (const std::optional<std::size_t> last =
            witness != nullptr ? witness->findLastWrite(cell) : cell.lastWrite)
      sum += hashEvent(graph.events[*last].id, {});
  return sum;
}

/// Returns whether each read returned the initial value or that of a write. If not, the run depends on a
/// forced value that no write produced, as would every run derived from it.
bool isEveryReadValueWritten(const ExecutionGraph& graph) {
  return std::ranges::all_of(graph.events, [&](const GraphEvent& event) {
    return !event.reads || event.readValue == graph.cells[event.cell].initialValue ||
           std::ranges::any_of(graph.cells[event.cell].writes, [&](std::size_t write) {
             return graph.events[write].writtenValue == event.readValue;
           });
  });
}

std::vector<AccessReordering> getForcedReads(const ExecutionGraph& graph, const ExecutionWitness& witness) {
  std::vector<AccessReordering> forced;
  for (std::size_t index = 0; index < graph.events.size(); ++index)
    if (graph.events[index].reads)
      forced.push_back(graph.makeForcedRead(graph.events[index], witness.readValue[index]));
  std::ranges::sort(forced, {}, &AccessReordering::access);
  return forced;
}

/// Delays each write that is final in `witness` but was overwritten in `log`. Returns whether there was any.
bool delayLastWrites(const ExecutionGraph& graph, const ExecutionWitness& witness, const AccessLog& log,
                     std::vector<AccessReordering>& reorderings) {
  bool isAnyDelayed = false;
  for (const GraphCell& cell : graph.cells) {
    const std::optional<std::size_t> last = witness.findLastWrite(cell);
    const auto write = last ? std::ranges::find(log.accesses, graph.events[*last].id, &LoggedAccess::id)
                            : log.accesses.end();
    if (write == log.accesses.end() || !write->writes ||
        log.accesses[log.getCell(*write).lastWrite.value_or(0)].writtenValue == write->writtenValue)
      continue;
    auto position = std::ranges::lower_bound(reorderings, write->id, {}, &AccessReordering::access);
    if (position == reorderings.end() || position->access != write->id)
      position = reorderings.insert(position, {write->id});
    position->writeDelay = std::count_if(write + 1, log.accesses.end(), [&](const LoggedAccess& later) {
      return later.writes && later.cell == write->cell;
    });
    isAnyDelayed = true;
  }
  return isAnyDelayed;
}

} // namespace

void ReorderingSearch::addSeed(const AccessLog& log) {
  const std::optional<std::vector<bool>> conflicting =
      log.isComplete ? findConflictingCells(log) : std::nullopt;
  if (conflicting && !mayExposeReordering(log, *conflicting))
    return;
  std::optional<ExecutionGraph> graph =
      conflicting
          ? buildExecutionGraph(log, *conflicting, runner_.getDevice(), runner_.getOptions().assumeLockstep)
          : std::nullopt;
  isComplete_ = isComplete_ && graph;
  if (graph)
    enqueueGraph(std::move(*graph));
}

void ReorderingSearch::enqueueGraph(ExecutionGraph graph) {
  visitedValues_.insert(hashValues(graph, nullptr));
  if (worklist_.size() >= kMaxWorklistSize)
    isComplete_ = false;
  else if (visitedShapes_.insert(hashShape(graph)).second)
    worklist_.push_back(std::move(graph));
}

bool ReorderingSearch::runWitness(const ExecutionGraph& graph, const ExecutionWitness& witness,
                                  const Visitor& visitor) {
  const std::vector<AccessId> order = linearizeWitness(graph, witness);
  Reorderings forced{.accesses = getForcedReads(graph, witness)};
  Trace trace;
  const AccessLog& log = trace.log.emplace();
  const auto runForced = [&] {
    return runner_.run(*makeAccessOrderPolicy(order, log, runner_.getDevice().warpSize), &trace, forced);
  };
  SearchRun searchRun = runForced();
  if (delayLastWrites(graph, witness, log, forced.accesses))
    searchRun = runForced();
  if (searchRun.isInterrupted())
    return false;
  std::optional<ExecutionGraph> resultGraph =
      trace.isComplete() ? buildExecutionGraph(log, runner_.getDevice(), runner_.getOptions().assumeLockstep)
                         : std::nullopt;
  isComplete_ = isComplete_ && resultGraph;
  if (!resultGraph || !isEveryReadValueWritten(*resultGraph))
    return true;

  SchedulePrefix prefix = trace.getPrefix();
  if (std::ranges::is_sorted(prefix.groupOrder) || !runner_.hasQueuedGroups())
    prefix.groupOrder.clear();
  prefix.reorderings = Reorderings{.accesses = log.getReorderings()};
  const bool isPermitted = isAllowedExecution(*resultGraph, [&](std::vector<AccessReordering> others) {
    return makeReorderedRerun(runner_.getLaunch(), runner_.withSchedule(prefix), {})(std::move(others));
  });
  enqueueGraph(std::move(*resultGraph));
  return !isPermitted || visitor(searchRun, prefix);
}

bool ReorderingSearch::run(std::uint64_t maxRunCount, const Visitor& visitor) {
  std::uint64_t remainingSteps =
      std::min(maxRunCount, ~std::uint64_t{0} / kWitnessStepsPerRun) * kWitnessStepsPerRun;
  for (; !worklist_.empty(); worklist_.pop_front()) {
    const ExecutionGraph& graph = worklist_.front();
    const auto evaluate = [&](const ExecutionWitness& witness) {
      return !runner_.isCancelled() && (!visitedValues_.insert(hashValues(graph, &witness)).second ||
                                        (maxRunCount-- > 0 && runWitness(graph, witness, visitor)));
    };
    if (!forEachWitness(graph, WitnessValues::Any, remainingSteps, evaluate))
      return false;
  }
  return isComplete_;
}

std::vector<std::vector<Hoist>> findCandidateHoists(const AccessLog& log) {
  std::set<Hoist> loads;
  for (const LoggedCell& cell : log.cells) {
    std::optional<LogIndex> write;
    std::optional<LogIndex> lastRead;
    for (const LogIndex index : cell.accesses) {
      const LoggedAccess& access = log.accesses[index];
      const std::optional<LogIndex> other = access.writes ? lastRead : write;
      if (const LoggedAccess& read = access.writes && other ? log.accesses[*other] : access;
          other && read.isOrdinary() && !log.accesses[*other].isOrderedWith(access) &&
          loads.size() < kMaxHoistedLoads)
        loads.insert({read.site->getLocation().line, read.site->getLocation().column});
      (access.writes ? write : lastRead) = index;
    }
  }
  std::vector<std::vector<Hoist>> hoistSets;
  for (const std::uint32_t storeCount : {1U, 2U, Hoist::kAllStores}) {
    std::vector<Hoist> combined;
    for (const Hoist& load : loads)
      hoistSets.push_back({combined.emplace_back(Hoist{load.line, load.column, storeCount})});
    if (combined.size() > 1)
      hoistSets.push_back(combined);
  }
  return hoistSets;
}

std::optional<SynthesisResult> findMatchingReordering(const ScheduleRunner& runner,
                                                      const RunOptions& schedule,
                                                      std::span<const ObservedBuffer> observed,
                                                      std::uint64_t budget, std::uint64_t maxRunCount) {
  SynthesisResult best;
  std::size_t minReorderingCount = 0;
  const auto evaluate = [&](const SearchRun& searchRun, const RunOptions& options,
                            std::size_t reorderingCount) {
    ++best.runCount;
    if (const Distance distance = compareWithObserved(searchRun, observed).distance;
        std::tie(distance, reorderingCount) < std::tie(best.distance, minReorderingCount))
      std::tie(best.schedule, best.distance, minReorderingCount) =
          std::tie(options, distance, reorderingCount);
    return best.runCount < maxRunCount && (best.distance != Distance{} || minReorderingCount > 1);
  };

  ReorderingSearch search(runner);
  bool shouldContinue = maxRunCount > 0;
  std::uint64_t cost = 1;
  for (RunOptions start : {runner.withSchedule(Schedule::RoundRobin), runner.withSchedule(Schedule::Forward),
                           runner.withSchedule(Schedule::Reverse), schedule}) {
    Trace trace;
    const AccessLog& log = trace.log.emplace();
    runner.run(start, &trace);
    cost = runner.computeCost(trace);
    search.addSeed(log);
    SchedulePrefix prefix = getSchedulePrefix(start);
    for (const std::vector<Hoist>& hoists : findCandidateHoists(log)) {
      prefix.reorderings = Reorderings{hoists};
      start.choices = formatSchedulePrefix(prefix);
      shouldContinue = shouldContinue && evaluate(runner.run(start), start, hoists.size());
    }
  }
  if (shouldContinue)
    search.run(budget / cost, [&](const SearchRun& searchRun, const SchedulePrefix& prefix) {
      return evaluate(searchRun, runner.withSchedule(prefix), countReorderings(prefix));
    });
  return best.distance.mismatchCount == 0 ? std::optional(best) : std::nullopt;
}

} // namespace clsim

#include "features/search/synthesis/synthesis_context.hpp"

#include <algorithm>
#include <set>

namespace clsim {
namespace {

std::vector<CellGoal> computeGoals(const CandidateExecution& execution,
                                   std::span<const ObservedBuffer> observed) {
  const std::vector<LoggedCell>& cells = execution.getLog().cells;
  std::vector<CellGoal> goals(cells.size());
  for (std::size_t buffer = 0; buffer < observed.size(); ++buffer) {
    const BufferView& view = execution.comparison.buffers[buffer];
    const AccessEvent first = execution.searchRun.getAccessRange(execution.trace, view, 0);
    const std::uint64_t start = first.offset - view.parts.front().offset;
    for (std::size_t cellIndex = 0; cellIndex < cells.size(); ++cellIndex) {
      const LoggedCell& cell = cells[cellIndex];
      if (cell.region != first.getRegion() || cell.offset < start)
        continue;
      const auto part =
          std::ranges::find(view.parts, (cell.offset - start) % view.type->size, &Component::offset);
      const std::uint64_t index =
          (cell.offset - start) / view.type->size * view.parts.size() + (part - view.parts.begin());
      if (part != view.parts.end() && getScalarInfo(part->scalar).bytes == cell.size &&
          index < observed[buffer].values.size() &&
          !observed[buffer].values[index].number.value_or(ScalarValue{.poison = true}).poison)
        goals[cellIndex] = {&observed[buffer].values[index], part->scalar, buffer, index};
    }
  }
  return goals;
}

} // namespace

std::vector<LogIndex> CandidateExecution::computePreviousAccesses() const {
  std::vector<LogIndex> previous(getLog().accesses.size());
  std::unordered_map<std::uint64_t, LogIndex> latestAccesses;
  for (LogIndex index = 0; index < previous.size(); ++index) {
    const ItemId item = getLog().accesses[index].id.item;
    previous[index] = std::exchange(
        latestAccesses.try_emplace(static_cast<std::uint64_t>(item.group) << 32U | item.local, index)
            .first->second,
        index);
  }
  return previous;
}

CandidateExecution SynthesisContext::runLogged(const SchedulePrefix& prefix) {
  ++runCount;
  Trace trace;
  trace.log.emplace();
  SearchRun searchRun = runner.runPrefix(prefix, &trace, prefix.reorderings.value_or(Reorderings{}));
  CandidateExecution execution{{std::move(searchRun), std::move(trace)}};
  execution.comparison = compareWithObserved(execution.searchRun, observed);
  execution.goals = computeGoals(execution, observed);
  return execution;
}

Comparison SynthesisContext::runAndCompare(const SchedulePrefix& prefix) {
  ++runCount;
  return compareWithObserved(runner.runPrefix(prefix, nullptr, prefix.reorderings.value_or(Reorderings{})),
                             observed);
}

std::vector<GroupId> getGroupStartOrder(std::span<const ScheduleSegment> segments) {
  std::vector<GroupId> order;
  std::set<GroupId> started;
  for (const ScheduleSegment& segment : segments)
    if (started.insert(segment.warp.group).second)
      order.push_back(segment.warp.group);
  return order;
}

SchedulePrefix withAccessReorderings(std::vector<AccessReordering> reorderings, SchedulePrefix prefix) {
  if (!std::ranges::is_sorted(reorderings, {}, &AccessReordering::access))
    std::ranges::sort(reorderings, {}, &AccessReordering::access);
  prefix.reorderings = Reorderings{.accesses = std::move(reorderings)};
  return prefix;
}

} // namespace clsim

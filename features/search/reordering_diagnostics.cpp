#include "features/search/reordering_diagnostics.hpp"

#include "core/format.hpp"
#include "core/kernel_model.hpp"
#include "features/search/run_names.hpp"
#include "simulator/reordering/validation.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

enum class ReorderingKind : std::uint8_t { Hoisted, StaleValue, FutureValue, DelayedStore };

/// The accesses at one source location with the same ReorderingKind.
struct ReorderedAccesses {
  LogIndex first = 0;
  std::uint64_t count = 0;
  std::uint32_t storeCount = 0; ///< The number of stores that a hoisted load passed.
};

/// Returns whether the read at `index` returned a value that only a later write stores.
bool readsFutureValue(const AccessLog& log, LogIndex index) {
  const LoggedAccess& read = log.accesses[index];
  const LoggedCell& cell = log.getCell(read);
  return read.readValue != cell.initialValue && std::ranges::none_of(cell.accesses, [&](LogIndex other) {
           return other < index && log.accesses[other].writes &&
                  log.accesses[other].writtenValue == read.readValue;
         });
}

/// Returns the nearest write to the same cell by another work-item, before or `after` access `index`, or
/// null.
const LoggedAccess* findNearestWrite(const AccessLog& log, LogIndex index, bool after) {
  const LoggedAccess* conflictingWrite = nullptr;
  for (const LogIndex other : log.getCell(log.accesses[index]).accesses)
    if (const LoggedAccess& write = log.accesses[other]; write.writes && (other > index) == after &&
                                                         write.id.item != log.accesses[index].id.item &&
                                                         (!after || conflictingWrite == nullptr))
      conflictingWrite = &write;
  return conflictingWrite;
}

std::string describeHoist(const Site& load, std::uint32_t storeCount) {
  const bool isInLoop = load.loop != kNoLoop;
  const std::string passedStores =
      storeCount == 1                   ? (isInLoop ? "the previous iteration's store" : "the store above it")
      : storeCount == Hoist::kAllStores ? (isInLoop ? "the loop's first store" : "the stores above it")
                                        : fmt::format("the {} stores that precede it", storeCount);
  return fmt::format("the load on line {} was made before {}; 'volatile' or a barrier forbids that",
                     load.getLocation().line, passedStores);
}

std::string describeReorderedAccess(const AccessLog& log, const RunNameFormatter& names,
                                    ReorderingKind reorderingKind, const ReorderedAccesses& accesses) {
  const LoggedAccess& access = log.accesses[accesses.first];
  const LoggedCell& cell = log.getCell(access);
  const LoggedAccess* conflictingWrite =
      findNearestWrite(log, accesses.first, reorderingKind != ReorderingKind::StaleValue);
  const std::string other =
      conflictingWrite == nullptr
          ? "a later store"
          : fmt::format("{1}'s {0} on line {2}", conflictingWrite->isAtomic ? "atomic" : "store",
                        names.formatName(conflictingWrite->id.item),
                        conflictingWrite->site->getLocation().line);
  const char* noun = access.isAtomic ? "atomic" : access.writes ? "store" : "load";
  const std::string example = fmt::format(
      "{}'s {} on line {} {} '{}' {} {}", names.formatName(access.id.item), noun,
      access.site->getLocation().line, reorderingKind == ReorderingKind::DelayedStore ? "reached" : "read",
      RunNameFormatter::formatName(log.kernel->objects[cell.object], cell.offset, cell.size),
      reorderingKind == ReorderingKind::StaleValue ? "early, and missed" : "late, only after", other);
  return accesses.count == 1 ? example
                             : fmt::format("{}; so did {} on that line", example,
                                           formatCount(accesses.count - 1, fmt::format("more {}", noun)));
}

} // namespace

ReorderingDescription describeReorderings(const ScheduleRunner& runner, const RunOptions& schedule,
                                          const AccessLog& log) {
  const std::vector<Hoist> hoists =
      parseSchedulePrefix(schedule.choices).reorderings.value_or(Reorderings{}).hoists;
  std::map<std::pair<SourceRange, ReorderingKind>, ReorderedAccesses> groups;
  for (LogIndex index = 0; index < log.accesses.size(); ++index) {
    const LoggedAccess& access = log.accesses[index];
    if (!access.isReordered())
      continue;
    const auto hoist = std::ranges::find_if(
        hoists, [&](const Hoist& candidate) { return candidate.matchesSite(*access.site); });
    const ReorderingKind reorderingKind = access.writeDelay != 0         ? ReorderingKind::DelayedStore
                                          : hoist != hoists.end()        ? ReorderingKind::Hoisted
                                          : readsFutureValue(log, index) ? ReorderingKind::FutureValue
                                                                         : ReorderingKind::StaleValue;
    ++groups
          .try_emplace({access.site->getLocation(), reorderingKind}, index, 0,
                       reorderingKind == ReorderingKind::Hoisted ? hoist->storeCount : 0)
          .first->second.count;
  }

  ReorderingDescription description;
  bool hasNonHoist = false;
  for (const auto& [key, accesses] : groups) {
    const auto& [location, reorderingKind] = key;
    const LoggedAccess& first = log.accesses[accesses.first];
    if (description.events.empty())
      description.variable = log.kernel->objects[log.getCell(first).object].name;
    hasNonHoist = hasNonHoist || reorderingKind != ReorderingKind::Hoisted;
    description.events.push_back(
        {location, reorderingKind == ReorderingKind::Hoisted
                       ? describeHoist(*first.site, accesses.storeCount)
                       : describeReorderedAccess(log, RunNameFormatter(runner), reorderingKind, accesses)});
  }
  if (std::optional<ExecutionGraph> graph =
          hasNonHoist ? buildExecutionGraph(log, runner.getDevice(), schedule.assumeLockstep) : std::nullopt;
      graph && isAllowedExecution(*graph, makeReorderedRerun(runner.getLaunch(), schedule, {}))) {
    description.fixSuggestion = suggestStrongerOrders(*graph);
    description.isInterleaving = description.fixSuggestion.empty();
  }
  return description;
}

} // namespace clsim

#include "simulator/reordering/validation.hpp"

#include "core/kernel_model.hpp"
#include "scheduler/schedule_prefix.hpp"
#include "simulator/launch_run.hpp"
#include "simulator/profiling_run.hpp"
#include "simulator/schedule_factory.hpp"

#include <algorithm>
#include <ranges>

namespace clsim {
namespace {

/// Dropping some reorderings changes the effect of the others. After this many rounds, all are dropped.
constexpr unsigned kMaxValidationRounds = 4;
/// A forced read value may become the bound of a loop.
constexpr std::uint64_t kMaxRerunSteps = 1'000'000;

/// Checks the reorderings of a long run one by one, and conservatively forbids those that it cannot prove
/// valid.
class ApproximateConsistencyChecker {
public:
  ApproximateConsistencyChecker(const AccessLog& log, std::uint32_t lockstepWidth)
      : log_(log), lockstepWidth_(lockstepWidth) {}

  /// Returns the sorted ids of the reordered accesses that are valid.
  [[nodiscard]] std::vector<AccessId> getAllowedAccesses() const {
    std::vector<AccessId> ids;
    for (const LoggedCell& cell : log_.cells)
      for (std::size_t position = 0; position < cell.accesses.size(); ++position) {
        const LoggedAccess& access = log_.accesses[cell.accesses[position]];
        if (access.isReordered() && !access.isAtomic &&
            (access.reads ? mayBeStale(cell, position) : mayBeDelayed(cell, position)))
          ids.push_back(access.id);
      }
    std::ranges::sort(ids);
    return ids;
  }

private:
  [[nodiscard]] bool mayBeOrdered(LogIndex first, const LoggedAccess& second) const {
    const LoggedAccess& earlier = log_.accesses[first];
    return earlier.isOrderedWith(second) || earlier.isInSameWarp(second, lockstepWidth_) ||
           (log_.kernel->hasFineGrainedSync && second.lastSync > first) ||
           (!earlier.isOrdinary() && !second.isOrdinary() && earlier.id.item.group == second.id.item.group);
  }

  [[nodiscard]] bool mayBeStale(const LoggedCell& cell, std::size_t position) const {
    const LoggedAccess& read = log_.accesses[cell.accesses[position]];
    for (const LogIndex index : std::span(cell.accesses).first(position) | std::views::reverse) {
      const LoggedAccess& earlier = log_.accesses[index];
      const bool isOrdered = mayBeOrdered(index, read);
      if (earlier.writes ? earlier.writtenValue == read.readValue
                         : isOrdered && earlier.readValue == read.readValue)
        return true;
      if (isOrdered)
        return false;
    }
    return cell.initialValue == read.readValue;
  }

  [[nodiscard]] bool mayBeDelayed(const LoggedCell& cell, std::size_t position) const {
    const LogIndex write = cell.accesses[position];
    std::uint32_t remainingDelay = log_.accesses[write].writeDelay;
    for (const LogIndex index : std::span(cell.accesses).subspan(position + 1)) {
      if (mayBeOrdered(write, log_.accesses[index]))
        return false;
      if (log_.accesses[index].writes && --remainingDelay == 0)
        return true;
    }
    return false;
  }

  const AccessLog& log_;
  std::uint32_t lockstepWidth_;
};

} // namespace

ReorderedRerun makeReorderedRerun(const Launch& launch, RunOptions options, const RunControl& control) {
  options.checks = CheckSet::makeNone();
  options.maxSteps = std::min(options.maxSteps, kMaxRerunSteps);
  const Reorderings requested = parseSchedulePrefix(options.choices).reorderings.value_or(Reorderings{});
  return [&launch, options, hoists = requested.hoists, makePolicy = resolveSchedule(launch, options),
          interrupt = control.interrupt](std::vector<AccessReordering> accessReorderings) {
    AccessLog log;
    const std::optional<Reorderings> reorderings = Reorderings{hoists, std::move(accessReorderings)};
    runResolved(
        launch.clone(), options,
        {.control = {interrupt}, .observers = std::array<Observer*, 1>{&log}, .reorderings = &reorderings},
        makePolicy);
    return log;
  };
}

std::optional<Reorderings> validateReorderings(const Launch& launch, const RunOptions& options,
                                               const RunControl& control) {
  std::optional<Reorderings> reorderings = getSchedulePrefix(options).reorderings;
  if (!reorderings || reorderings->accesses.empty())
    return reorderings;
  RunOptions baselineOptions = options;
  baselineOptions.choices.clear();
  baselineOptions.checks = CheckSet::makeNone();
  const Launch sizedLaunch = cloneWithInferredSizes(launch, baselineOptions);
  const DeviceModel device = resolveDeviceModel(launch, options);
  const ReorderedRerun rerun = makeReorderedRerun(sizedLaunch, options, control);

  std::vector<AccessReordering>& remaining = reorderings->accesses;
  for (unsigned round = 0; round < kMaxValidationRounds && !remaining.empty(); ++round) {
    const AccessLog log = rerun(remaining);
    // A reordering without effect has not been validated, and might have an effect in a longer run.
    const std::vector<AccessReordering> effective = log.getReorderings();
    std::erase_if(remaining, [&](const AccessReordering& reordering) {
      return !std::ranges::binary_search(effective, reordering.access, {}, &AccessReordering::access);
    });
    if (std::optional<ExecutionGraph> graph = buildExecutionGraph(log, device, options.assumeLockstep)) {
      if (isAllowedExecution(*graph, rerun))
        return reorderings;
      break;
    }
    const std::vector<AccessId> allowedIds =
        ApproximateConsistencyChecker(log, options.assumeLockstep ? device.warpSize : 1).getAllowedAccesses();
    if (std::erase_if(remaining, [&](const AccessReordering& reordering) {
          return !std::ranges::binary_search(allowedIds, reordering.access);
        }) == 0)
      return reorderings;
  }
  remaining.clear();
  return reorderings;
}

} // namespace clsim

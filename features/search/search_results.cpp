#include "features/search/search_results.hpp"

#include "features/search/deadline.hpp"
#include "features/search/dpor.hpp"
#include "features/search/parallel.hpp"
#include "features/search/reordering_search.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <set>

namespace clsim {
namespace {

// Without limits, the run count is what kDefaultBudget allows, clamped to these bounds.
constexpr std::uint64_t kDefaultBudget = 20'000'000;
constexpr std::uint64_t kMinRunCount = 8;
constexpr std::uint64_t kMaxSampledRuns = 1000;
constexpr std::uint64_t kMaxExhaustiveRuns = 10'000;

/// The fingerprints of one run.
struct RunDigest {
  Fingerprint outcome;
  std::vector<Fingerprint> findings;
  std::shared_ptr<const SearchRun> cachedRun;

  explicit RunDigest(const SearchRun& searchRun)
      : outcome(searchRun.computeFingerprint()),
        cachedRun(searchRun.wasSlow ? std::make_shared<SearchRun>(searchRun) : nullptr) {
    for (const Finding& finding : searchRun.result.findings)
      findings.push_back(computeFingerprint(finding));
  }

  /// Adds the fingerprints to `visited`, and returns whether any was new.
  bool addTo(std::set<Fingerprint>& visited) const {
    const std::size_t previousSize = visited.size();
    visited.insert(outcome);
    visited.insert(findings.begin(), findings.end());
    return visited.size() > previousSize;
  }
};

/// Adds `count` runs to `occurrence`, and keeps the schedule with the lowest `runIndex`. Calls `schedule`
/// lazily, because serializing a schedule takes as long as a small run.
template <class GetSchedule>
void addOccurrence(Occurrence& occurrence, std::uint64_t count, std::uint64_t runIndex,
                   const GetSchedule& schedule, const std::shared_ptr<const SearchRun>& searchRun) {
  if (occurrence.count == 0 || runIndex < occurrence.firstRun) {
    occurrence.firstRun = runIndex;
    occurrence.schedule = schedule();
    occurrence.cachedRun = searchRun;
  }
  occurrence.count += count;
}

template <class GetSchedule>
void recordRun(SearchResults& results, std::uint64_t runIndex, const RunDigest& digest,
               const GetSchedule& schedule) {
  ++results.runCount;
  addOccurrence(results.outcomes[digest.outcome], 1, runIndex, schedule, digest.cachedRun);
  for (const Fingerprint finding : digest.findings)
    addOccurrence(results.findings[finding], 1, runIndex, schedule, digest.cachedRun);
}

class ScheduleExplorer {
public:
  ScheduleExplorer(const ScheduleRunner& runner, const SearchBudget& limits, Shard shard)
      : runner_(runner), limits_(limits), shard_(shard), deadline_(limits.seconds) {}

  SearchResults run() {
    // The user's own schedule comes first, so that the first outcome is what `clsim run` gives.
    Trace trace;
    if (runner_.getDevice().memory == MemoryRule::Weak && !runner_.isLarge())
      trace.log.emplace();
    const SearchRun firstRun = runner_.run(runner_.getOptions(), runner_.isLarge() ? nullptr : &trace);
    SearchResults results{.interrupted = firstRun.isInterrupted()};
    if (results.interrupted)
      return results;
    if (shard_.contains(0))
      recordRun(results, 0, RunDigest(firstRun), [&] { return runner_.getOptions(); });

    const std::uint64_t affordableRuns =
        runner_.isLarge() ? kMinRunCount
                          : std::max(kDefaultBudget / runner_.computeCost(trace), kMinRunCount);
    const auto getRunLimit = [&](std::uint64_t maxCount) {
      return limits_.maxRunCount.value_or(limits_.seconds ? std::numeric_limits<std::uint64_t>::max()
                                                          : std::min(affordableRuns, maxCount));
    };
    if (SearchResults exhaustiveResults = results;
        !runner_.isLarge() && trace.isComplete() &&
        searchExhaustively(exhaustiveResults, getRunLimit(kMaxExhaustiveRuns)))
      return exhaustiveResults;
    std::uint64_t runCount = getRunLimit(kMaxSampledRuns);
    if (trace.log)
      runCount -= sampleReorderings(results, *trace.log, runCount);
    sampleSchedules(results, runCount);
    return results;
  }

private:
  struct ReorderedRun {
    std::size_t reorderingCount;
    RunDigest digest;
    RunOptions schedule;
  };

  /// Runs DPOR and then the reordering search, in at most `runCount` runs. Returns whether all interleavings
  /// were covered.
  bool searchExhaustively(SearchResults& results, std::uint64_t runCount) {
    std::uint64_t runIndex = 1;
    ReorderingSearch reorderingSearch(runner_);
    std::set<Fingerprint> visited;
    const bool isComplete =
        exploreExhaustively(runner_, runCount - 1, [&](const SearchRun& searchRun, const Trace& trace) {
          const RunDigest digest(searchRun);
          if (trace.log) {
            reorderingSearch.addSeed(*trace.log);
            digest.addTo(visited);
          }
          if (shard_.contains(runIndex))
            recordRun(results, runIndex, digest, [&] { return runner_.withSchedule(trace.getPrefix()); });
          reportProgress(++runIndex, runCount);
          return !deadline_.hasElapsed(0.5);
        });
    if (!isComplete)
      return false;
    std::vector<ReorderedRun> reorderedRuns;
    results.exhaustive = reorderingSearch.run(runCount - runIndex, makeCollector(reorderedRuns));
    for (const ReorderedRun& run : filterNewRuns(std::move(reorderedRuns), visited))
      if (shard_.contains(runIndex++))
        recordRun(results, runIndex - 1, run.digest, [&] { return run.schedule; });
    return true;
  }

  [[nodiscard]] ReorderingSearch::Visitor makeCollector(std::vector<ReorderedRun>& reorderedRuns) const {
    return [&](const SearchRun& searchRun, const SchedulePrefix& prefix) {
      reorderedRuns.push_back({countReorderings(prefix), RunDigest(searchRun), runner_.withSchedule(prefix)});
      return !deadline_.hasElapsed(0.5);
    };
  }

  /// Returns the runs with a fingerprint that is not in `visited`, preferring those with the fewest
  /// reorderings.
  static std::vector<ReorderedRun> filterNewRuns(std::vector<ReorderedRun> reorderedRuns,
                                                 std::set<Fingerprint>& visited) {
    std::ranges::sort(reorderedRuns, {}, [](const ReorderedRun& run) {
      return std::tuple(run.reorderingCount, run.schedule.choices.size(),
                        std::string_view(run.schedule.choices));
    });
    std::erase_if(reorderedRuns, [&](const ReorderedRun& run) { return !run.digest.addTo(visited); });
    return reorderedRuns;
  }

  /// Records reordered runs under the last indices of the sample, so that an interleaving with the same
  /// outcome is reported first. Returns their number.
  std::uint64_t sampleReorderings(SearchResults& results, const AccessLog& log, std::uint64_t runCount) {
    const std::uint64_t maxCount = std::min(runCount, kMaxSampledRuns) / 4;
    std::vector<ReorderedRun> reorderedRuns;
    std::vector<std::vector<Hoist>> hoistSets = findCandidateHoists(log);
    hoistSets.resize(std::min<std::uint64_t>(hoistSets.size(), maxCount / 2));
    if (!hoistSets.empty())
      hoistSets.insert(hoistSets.begin(), std::vector<Hoist>());
    for (const std::vector<Hoist>& hoists : hoistSets) {
      RunOptions schedule = runner_.getOptions();
      schedule.choices = formatSchedulePrefix({.reorderings = Reorderings{hoists}});
      if (const SearchRun searchRun = runner_.run(schedule); !searchRun.isInterrupted())
        reorderedRuns.push_back({hoists.size(), RunDigest(searchRun), schedule});
    }
    ReorderingSearch reorderingSearch(runner_);
    reorderingSearch.addSeed(log);
    reorderingSearch.run(maxCount / 2, makeCollector(reorderedRuns));

    std::set<Fingerprint> visited;
    reorderedRuns = filterNewRuns(std::move(reorderedRuns), visited);
    std::erase_if(reorderedRuns, [](const ReorderedRun& run) { return run.reorderingCount == 0; });
    for (std::uint64_t runIndex = runCount - reorderedRuns.size();
         const ReorderedRun& reordered : reorderedRuns)
      if (shard_.contains(runIndex++))
        recordRun(results, runIndex - 1, reordered.digest, [&] { return reordered.schedule; });
    return reorderedRuns.size();
  }

  void sampleSchedules(SearchResults& results, std::uint64_t runCount) {
    const bool firstWasForward =
        runner_.getDevice().schedule == Schedule::Forward && runner_.getOptions().choices.empty();
    const std::uint64_t ownedCount =
        runCount > shard_.index ? (runCount - shard_.index - 1) / shard_.count + 1 : 0;
    std::mutex mutex;
    forEachIndex(ownedCount, runner_.getOptions().threads, [&](std::uint64_t position) {
      const std::uint64_t runIndex = shard_.index + position * shard_.count;
      if (runIndex == 0)
        return true;
      RunOptions schedule = runner_.withSampledSchedule(firstWasForward ? runIndex : runIndex - 1);
      const SearchRun searchRun = runner_.run(schedule);
      const std::optional<RunDigest> digest =
          searchRun.isInterrupted() ? std::nullopt : std::optional<RunDigest>(searchRun);
      const std::scoped_lock lock(mutex);
      results.interrupted |= !digest;
      if (digest)
        recordRun(results, runIndex, *digest, [&] { return schedule; });
      reportProgress(results.runCount, ownedCount);
      return !results.interrupted && !deadline_.hasElapsed();
    });
  }

  void reportProgress(std::uint64_t doneCount, std::uint64_t total) const {
    if (!limits_.control.onProgress)
      return;
    // Under a time limit, extrapolate the total from the rate so far.
    if (const unsigned elapsedPermille = deadline_.getElapsedPermille(); limits_.seconds)
      total = std::min(total, doneCount * 1000 / std::max(elapsedPermille, 1U));
    limits_.control.onProgress(doneCount, total);
  }

  const ScheduleRunner& runner_;
  const SearchBudget& limits_;
  Shard shard_;
  Deadline deadline_;
};

} // namespace

void SearchResults::add(const SearchResults& other) {
  runCount += other.runCount;
  interrupted |= other.interrupted;
  for (const auto table : {&SearchResults::outcomes, &SearchResults::findings})
    for (const auto& [fingerprint, otherOccurrence] : other.*table)
      addOccurrence((this->*table)[fingerprint], otherOccurrence.count, otherOccurrence.firstRun,
                    [&] { return otherOccurrence.schedule; }, otherOccurrence.cachedRun);
}

Fingerprint computeFingerprint(const Finding& finding) {
  Hasher hasher;
  hasher.add(static_cast<std::uint64_t>(finding.kind));
  hasher.add(static_cast<std::uint64_t>(finding.severity));
  hasher.add(finding.variable);
  // Sum the hashes, because the order of the locations depends on which access came first.
  Fingerprint locationHash = 0;
  for (const SourceRange& location : finding.locations) {
    Hasher locationHasher;
    locationHasher.add(location.file);
    locationHasher.add(location.line);
    locationHasher.add(location.column);
    locationHash += locationHasher.getHash();
  }
  hasher.add(locationHash);
  return hasher.getHash();
}

SearchResults exploreSchedules(const ScheduleRunner& runner, const SearchBudget& limits, Shard shard) {
  return ScheduleExplorer(runner, limits, shard).run();
}

} // namespace clsim

#include "features/search/explore.hpp"

#include "clsim/error.hpp"
#include "core/format.hpp"
#include "features/search/cancellation_timer.hpp"
#include "features/search/parallel.hpp"
#include "features/search/reordering_diagnostics.hpp"
#include "features/search/search_results.hpp"
#include "features/search/shrink.hpp"
#include "simulator/executable.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Each finding and each of the first outcomes gets kShrinkBudget. The other outcomes share
/// kSharedShrinkBudget.
constexpr std::uint64_t kShrinkBudget = 400'000;
constexpr std::uint64_t kFullyShrunkOutcomeCount = 8;
constexpr std::uint64_t kSharedShrinkBudget = 4'000'000;

using Entry = std::pair<Fingerprint, Occurrence>;

std::vector<Entry> sortByFirstRun(const std::map<Fingerprint, Occurrence>& occurrences) {
  std::vector<Entry> entries(occurrences.begin(), occurrences.end());
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.second.firstRun, entry.first); });
  return entries;
}

[[noreturn]] void throwReplayMismatch() {
  throw Unsupported("replaying a schedule gave a different result; if shards are being merged, "
                    "they come from another version of clsim");
}

/// Shrinks and replays the schedules of occurrences. Setting `stop` ends shrinking, but not replaying.
class OccurrenceReplayer {
public:
  OccurrenceReplayer(const ScheduleRunner& runner, const std::atomic<bool>* stop)
      : runner_(runner), shrinkRunner_(runner.getLaunch(), runner.getOptions(), stop) {}

  /// Run 0 is the user's own schedule, which needs no replay options and is returned unchanged.
  [[nodiscard]] RunOptions shrinkOccurrence(const Occurrence& occurrence, const RunPredicate& predicate,
                                            std::uint64_t budget) const {
    return occurrence.firstRun == 0 ? occurrence.schedule
                                    : shrinkSchedule(shrinkRunner_, occurrence.schedule, predicate, budget);
  }

  [[nodiscard]] SearchRun run(const Occurrence& occurrence, const RunOptions& options) const {
    return occurrence.cachedRun && serializeOptions(options, occurrence.schedule).empty()
               ? *occurrence.cachedRun
               : runner_.run(options);
  }

private:
  const ScheduleRunner& runner_;
  ScheduleRunner shrinkRunner_;
};

std::vector<Outcome> replayOutcomes(const ScheduleRunner& runner, const OccurrenceReplayer& replayer,
                                    const SearchResults& results) {
  const std::vector<Entry> entries = sortByFirstRun(results.outcomes);
  const std::vector<BufferView> initialBuffers = makeBufferViews(runner.getLaunch());
  std::vector<Outcome> outcomes(entries.size());
  forEachIndex(entries.size(), runner.getOptions().threads, [&](std::uint64_t index) {
    const auto isSameOutcome = [&](const SearchRun& searchRun) {
      return searchRun.computeFingerprint() == entries[index].first;
    };
    const Occurrence& occurrence = entries[index].second;
    const std::uint64_t budget = index < kFullyShrunkOutcomeCount
                                     ? kShrinkBudget
                                     : std::min(kShrinkBudget, kSharedShrinkBudget / entries.size());
    const RunOptions options = replayer.shrinkOccurrence(occurrence, isSameOutcome, budget);
    const SearchRun searchRun = replayer.run(occurrence, options);
    if (!isSameOutcome(searchRun))
      throwReplayMismatch();
    Outcome& outcome =
        outcomes[index] = {occurrence.count, searchRun.result.status, searchRun.getBuffers(),
                           searchRun.result.printfOutput, serializeOptions(options, runner.getOptions())};
    // Share unmodified buffers, so that each outcome does not hold a copy of the inputs.
    for (std::size_t buffer = 0; buffer < initialBuffers.size(); ++buffer)
      if (!outcome.buffers[buffer].written &&
          std::ranges::equal(outcome.buffers[buffer].bytes, initialBuffers[buffer].bytes))
        outcome.buffers[buffer] = initialBuffers[buffer];
    return true;
  });
  return outcomes;
}

Finding getFinding(const SearchRun& searchRun, Fingerprint fingerprint) {
  const auto found = std::ranges::find(searchRun.result.findings, fingerprint, computeFingerprint);
  if (found == searchRun.result.findings.end())
    throwReplayMismatch();
  return *found;
}

/// Returns the findings of `results`, each with a shrunk replay. One cause can be reported at different
/// locations under different schedules; such variants are merged into one finding.
std::vector<SearchFinding> replayFindings(const ScheduleRunner& runner, const OccurrenceReplayer& replayer,
                                          const SearchResults& results) {
  struct FindingVariant {
    Entry entry;
    Finding finding;
  };
  std::vector<FindingVariant> variants;
  for (const auto& [fingerprint, occurrence] : results.findings)
    variants.push_back(
        {{fingerprint, occurrence}, getFinding(replayer.run(occurrence, occurrence.schedule), fingerprint)});
  std::ranges::sort(variants, {}, [](const FindingVariant& v) {
    return std::tuple(v.finding.severity != Severity::Error, v.entry.second.firstRun, v.entry.first);
  });

  std::vector<SearchFinding> findings;
  std::vector<std::uint64_t> firstRuns;
  for (const auto& [entry, variant] : variants) {
    const auto isSameCause = [&](std::size_t findingIndex) {
      return firstRuns[findingIndex] != entry.second.firstRun &&
             haveSameCause(findings[findingIndex].finding, variant, MatchScope::Search);
    };
    std::size_t findingIndex = 0;
    while (findingIndex < findings.size() && !isSameCause(findingIndex))
      ++findingIndex;
    if (findingIndex == findings.size()) {
      const auto hasFinding = [&](const SearchRun& searchRun) {
        return std::ranges::count(searchRun.result.findings, entry.first, computeFingerprint) > 0;
      };
      const RunOptions options = replayer.shrinkOccurrence(entry.second, hasFinding, kShrinkBudget);
      findings.push_back({getFinding(replayer.run(entry.second, options), entry.first),
                          serializeOptions(options, runner.getOptions())});
      firstRuns.push_back(entry.second.firstRun);
      continue;
    }
    addVariantLocations(findings[findingIndex].finding, variant);
  }
  return findings;
}

RunOptions getReplayOptions(const ScheduleRunner& runner, const Outcome& outcome) {
  return withOptions(runner.getOptions(), outcome.replay);
}

/// Returns whether the outcomes differ although no data race was found.
bool isOnlyScheduleDependent(const Exploration& exploration, const RunOptions& options) {
  return exploration.outcomes.size() > 1 && options.checks.contains(FindingKind::ScheduleDependent) &&
         options.checks.contains(FindingKind::DataRace) &&
         std::ranges::none_of(exploration.findings,
                              [](const auto& found) { return found.finding.kind == FindingKind::DataRace; });
}

void setPrimaryLabel(Finding& finding, const SourceRange& location, std::string text) {
  finding.locations = {location};
  finding.labels = {{location, std::move(text)}};
}

Finding makeScheduleDependenceFinding(const ScheduleRunner& runner, const std::vector<Outcome>& outcomes) {
  Finding finding{.kind = FindingKind::ScheduleDependent, .severity = Severity::Warning};
  const Outcome& first = outcomes[0];
  const Outcome& second = outcomes[1];
  std::string subject = first.status == second.status ? "the output of 'printf'" : "whether the launch ends";
  setPrimaryLabel(finding, runner.getLaunch().getSignature().declaration, "");

  Trace trace;
  const SearchRun searchRun = runner.run(getReplayOptions(runner, second), &trace);
  for (std::size_t buffer = 0; buffer < first.buffers.size() && !finding.index; ++buffer) {
    const std::vector<std::uint64_t> indices = findDifferingIndices({first, second}, buffer);
    if (indices.empty())
      continue;
    const BufferView& view = first.buffers[buffer];
    finding.variable = view.name;
    finding.element = view.getComponentName(indices[0]);
    finding.index = indices[0] / view.parts.size();
    finding.accessed = {.offset = static_cast<std::int64_t>(*finding.index * view.type->size),
                        .size = view.type->size};
    subject = fmt::format("'{}'", finding.element);
    if (const AccessEvent* write =
            trace.findLastWrite(searchRun.getAccessRange(trace, view, indices[0]), trace.accesses.size()))
      setPrimaryLabel(finding, write->site->getLocation(),
                      fmt::format("{} under one schedule, {} under another", formatNumber(view[indices[0]]),
                                  formatNumber(second.buffers[buffer][indices[0]])));
  }
  finding.message = fmt::format("no race was found, yet {} depends on the schedule", subject);
  finding.notes.push_back({.text = "the runs gave " + formatCount(outcomes.size(), "different outcome")});
  const auto atomic = std::ranges::find_if(
      trace.accesses, [](const AccessEvent& access) { return access.isAtomic && access.writes; });
  if (atomic != trace.accesses.end())
    finding.notes.push_back(
        {.text = "atomics such as this one are indivisible, but their order is unspecified",
         .source = Label{atomic->site->getLocation()}});
  return finding;
}

/// Returns a warning that `outcome` needs a memory reordering, or nothing if it needs none.
std::optional<Finding> makeReorderingFinding(const ScheduleRunner& runner, const Exploration& exploration,
                                             const Outcome& outcome) {
  const RunOptions options = getReplayOptions(runner, outcome);
  if (countReorderings(getSchedulePrefix(options)) == 0)
    return std::nullopt;
  Trace trace;
  const AccessLog& log = trace.log.emplace();
  runner.run(options, &trace);
  const ReorderingDescription description = describeReorderings(runner, options, log);
  if (description.events.empty() || description.isInterleaving)
    return std::nullopt;
  Finding finding{.kind = FindingKind::Reordering, .severity = Severity::Warning};
  finding.variable = description.variable;
  finding.message =
      fmt::format("outcome {} results from accesses to '{}' that take effect out of program order",
                  &outcome - exploration.outcomes.data() + 1, description.variable);
  setPrimaryLabel(finding, description.events.front().range, "");
  for (const Label& event : description.events) {
    finding.notes.push_back({.text = event.text});
    if (!hasLocationOnLine(finding, event.range))
      finding.locations.push_back(event.range);
  }
  if (!description.fixSuggestion.empty())
    finding.notes.push_back({Note::Kind::Help, description.fixSuggestion});
  return finding;
}

/// Adds a finding that comes from comparing runs, not from a single run.
void addFinding(const ScheduleRunner& runner, Finding finding, const Outcome& outcome,
                Exploration& exploration) {
  const Launch& launch = runner.getLaunch();
  launch.program.getExecutable(launch.kernel).getFingerprinter().assignFingerprint(finding);
  finding.effect = Effect::ChangesResults;
  exploration.findings.push_back({std::move(finding), outcome.replay});
}

/// Adds a warning for the first outcome that needs a reordering. Returns that outcome, or null.
const Outcome* addReorderingFinding(const ScheduleRunner& runner, Exploration& exploration) {
  if (!runner.getOptions().checks.contains(FindingKind::Reordering))
    return nullptr;
  for (const Outcome& outcome : exploration.outcomes)
    if (std::optional<Finding> finding = makeReorderingFinding(runner, exploration, outcome)) {
      addFinding(runner, std::move(*finding), outcome, exploration);
      return &outcome;
    }
  return nullptr;
}

} // namespace

std::vector<std::uint64_t> findDifferingIndices(const std::vector<Outcome>& outcomes, std::size_t buffer) {
  std::vector<std::uint64_t> indices;
  const BufferView& first = outcomes.front().buffers[buffer];
  for (std::uint64_t index = 0, size = first.size(); index < size; ++index) {
    const ScalarValue number = first[index];
    if (std::ranges::any_of(outcomes,
                            [&](const Outcome& other) { return other.buffers[buffer][index] != number; }))
      indices.push_back(index);
  }
  return indices;
}

Exploration minimizeResults(const ScheduleRunner& runner, const SearchResults& results,
                            const SearchBudget& limits) {
  const CancellationTimer timer(limits.control.interrupt, getPostProcessingTimeout(limits.seconds));
  const OccurrenceReplayer replayer(runner, timer.getFlag());
  Exploration exploration{results.runCount, results.exhaustive, results.interrupted,
                          replayOutcomes(runner, replayer, results),
                          replayFindings(runner, replayer, results)};
  exploration.includesReorderings = runner.getDevice().memory == MemoryRule::Weak;
  if (exploration.outcomes.empty())
    return exploration;
  const Occurrence first = sortByFirstRun(results.outcomes)[0].second;
  exploration.suppressedCount =
      replayer.run(first, getReplayOptions(runner, exploration.outcomes[0])).result.suppressedCount;
  const Outcome* reordered = addReorderingFinding(runner, exploration);
  if (isOnlyScheduleDependent(exploration, runner.getOptions()) && reordered != &exploration.outcomes[1])
    addFinding(runner, makeScheduleDependenceFinding(runner, exploration.outcomes), exploration.outcomes[1],
               exploration);
  std::ranges::sort(exploration.findings, {}, [](const SearchFinding& found) {
    const Finding& finding = found.finding;
    return std::tuple(finding.severity != Severity::Error,
                      finding.locations.empty() ? SourceRange{} : finding.locations[0], finding.kind,
                      computeFingerprint(finding));
  });
  return exploration;
}

void addExploration(CommandResult& result, const PreparedLaunch& prepared, const Exploration& exploration) {
  result.kernel = prepared.launch.kernel;
  result.suppressedCount = std::max(result.suppressedCount, exploration.suppressedCount);
  if (result.witnesses.empty())
    result.witnesses.push_back({.inputs = prepared, .replay = std::vector<std::string>()});
  for (const auto& [finding, replay] : exploration.findings) {
    Witness witness{.inputs = prepared,
                    .replay = replay,
                    .replayNote = replay.empty() ? "" : "replay with " + joinShellArgs(replay)};
    witness.inputs->request.options = withOptions(prepared.request.options, replay);
    result.addFinding(finding, std::move(witness));
  }
  for (const Outcome& outcome : exploration.outcomes)
    result.addLaunchStatus(result.kernel, outcome.status);
  if (exploration.interrupted)
    result.addLaunchStatus(result.kernel, RunStatus::Interrupted);
  else if (!exploration.exhaustive)
    result.addGap(GapKind::PartialSearch,
                  "the search was not exhaustive, so another schedule may have other findings");
  result.addInferredSizeGap(makeReport(prepared, prepared.launch, {}).defaults.autoSized);
  result.addDisabledChecks(prepared.request.options.checks);
  result.addProgram(prepared.launch.program);
}

Exploration explore(const Launch& launch, const RunOptions& options, const SearchBudget& limits) {
  SearchResults results = [&] {
    const CancellationTimer timer(limits.control.interrupt, limits.seconds);
    return exploreSchedules(ScheduleRunner(launch, options, timer.getFlag()), limits);
  }();
  // Reaching the time limit counts as an interrupt only if no run completed.
  results.interrupted = results.runCount == 0 || (limits.control.isInterrupted() && !results.exhaustive);
  return minimizeResults(ScheduleRunner(launch, options), results, limits);
}

} // namespace clsim

#include "features/search/explain.hpp"

#include "clsim/error.hpp"
#include "core/format.hpp"
#include "features/search/cancellation_timer.hpp"
#include "features/search/device_config.hpp"
#include "features/search/guided_search.hpp"
#include "features/search/parallel.hpp"
#include "features/search/reordering_search.hpp"
#include "features/search/schedule_summary.hpp"
#include "features/search/shrink.hpp"
#include "features/search/synthesis/synthesize.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include <fmt/core.h>

namespace clsim {
namespace {

// In the unit of ScheduleRunner::computeCost().
constexpr std::uint64_t kBudget = 60'000'000;
/// Once all values match, the search only looks for a run with fewer uninitialized values.
constexpr std::uint64_t kBudgetAfterMatch = 4'000'000;
constexpr std::uint64_t kFirstRoundBudget = 30'000;
constexpr std::uint64_t kMaxRoundBudget = 2'000'000;
constexpr std::uint64_t kExplanationShrinkBudget = 2'000'000;

constexpr std::uint64_t kReorderingBudget = 5'000'000;

/// From this work-item count on, a random search never finds the schedule, and each configuration takes
/// seconds.
constexpr std::uint64_t kHugeLaunchItemCount = 1U << 14U;
constexpr std::size_t kMaxHugeLaunchConfigs = 4;
constexpr std::size_t kMaxConfigCount = 400;
constexpr std::size_t kMaxListedMismatches = 8;

/// One device configuration and the search for its schedule.
struct Candidate {
  Candidate(const DeviceConfig& deviceConfig, PreparedLaunch prepared,
            std::span<const ObservedBuffer> observed, const std::atomic<bool>* interrupt)
      : config(deviceConfig), preparedLaunch(std::move(prepared)),
        runner(preparedLaunch.launch, getUncheckedOptions(preparedLaunch), interrupt),
        search(runner, observed, preparedLaunch.request.options.seed) {}

  static RunOptions getUncheckedOptions(const PreparedLaunch& prepared) {
    RunOptions options = prepared.request.options;
    options.checks = CheckSet::makeNone();
    return options;
  }

  /// Returns the combined complexity of the configuration and its closest schedule.
  [[nodiscard]] unsigned getComplexity() const {
    const RunOptions& closest = search.getClosestSchedule();
    const bool usesUserSchedule =
        closest.schedule == runner.getOptions().schedule && closest.choices == runner.getOptions().choices;
    const bool isSerial = closest.schedule <= Schedule::Reverse && closest.choices.empty();
    return config.getComplexity() + (usesUserSchedule ? 0 : isSerial ? 1 : 3);
  }

  /// Returns whether another schedule could produce different values.
  [[nodiscard]] bool dependsOnSchedule() const {
    return conflicts.groupsConflict || conflicts.itemsConflict ||
           (conflicts.readsUninitializedLocal && runner.getDevice().localInit == LocalInit::Stale &&
            runner.hasQueuedGroups());
  }

  /// Keeping all groups of a large launch resident can exhaust the host's memory. The search then continues
  /// without this candidate.
  template <class Work>
  void runUnlessOutOfMemory(const Work& work) try {
    if (fitsInMemory)
      work();
  } catch (const std::bad_alloc&) {
    fitsInMemory = false;
  }

  bool fitsInMemory = true;
  bool isSynthesized = false; ///< A synthesized schedule needs no shrinking.
  DeviceConfig config;
  PreparedLaunch preparedLaunch;
  ScheduleRunner runner;
  GuidedSearch search;
  ConflictSummary conflicts;
};

/// Implements explain(): tries device configurations, then schedules for each, and then reorderings.
class Explainer {
public:
  Explainer(const PreparedLaunch& launch, std::span<const ObservedBuffer> observed,
            const ExplainOptions& options)
      : launch_(launch), userOptions_(launch.request.options), observed_(observed), options_(options),
        timer_(options.limits.control.interrupt, options.limits.seconds) {}

  Explanation explain() {
    if (itemCount_ >= kWideLaunchItemCount && !hasUserSchedule())
      synthesizeCandidates();
    if (!candidates_.empty() && getBestDistance().mismatchCount == 0 &&
        (getBestDistance() == Distance{} || isHuge()))
      return buildExplanation(getBest());
    tryConfigs();
    if (!isHuge()) {
      searchSchedules();
      searchReorderings();
    }
    return buildExplanation(simplifyConfig(getBest()));
  }

private:
  [[nodiscard]] bool isHuge() const { return itemCount_ >= kHugeLaunchItemCount; }
  [[nodiscard]] bool mayReorder() const {
    return userOptions_.memory ? userOptions_.memory == MemoryRule::Weak
                               : userOptions_.like != DevicePreset::Cpu;
  }

  /// Tries the user's launch, and then synthesizes schedules for GPU-like devices, with warps and all groups
  /// resident.
  void synthesizeCandidates() {
    Candidate& userCandidate = *candidates_.emplace_back(makeCandidate({}));
    userCandidate.search.recordExternalResult(
        userCandidate.runner.getOptions(),
        compareWithObserved(userCandidate.runner.run(userCandidate.runner.getOptions()), observed_).distance,
        1);
    for (const DeviceConfig& config :
         getSynthesisConfigs(launch_.launch.range, userOptions_, options_.likelyWarpSize)) {
      if (getBestDistance().mismatchCount == 0 &&
          (getBestDistance() == Distance{} || getBest().isSynthesized))
        return;
      if (shouldStop() || getRemainingRuns() == 0)
        return;
      synthesizeForConfig(config);
    }
  }

  void synthesizeForConfig(DeviceConfig config) {
    Candidate& candidate = *candidates_.emplace_back(makeCandidate(config));
    candidate.isSynthesized = true;
    const std::optional<std::uint32_t> maxResidentGroups =
        config.residentGroups ? std::nullopt : getGpuResidentGroups(candidate.runner, userOptions_);
    SynthesisResult synthesized;
    candidate.runUnlessOutOfMemory([&] {
      synthesized =
          synthesizeSchedule(candidate.runner, observed_, {mayReorder(), maxResidentGroups.has_value()});
    });
    candidate.search.recordExternalResult(synthesized.schedule, synthesized.distance, synthesized.runCount);
    config.residentGroups = maxResidentGroups;
    if (synthesized.needsMoreResidentGroups)
      synthesizeForConfig(config);
  }

  /// If no interleaving matches, searches reorderings of the closest runs of the closest candidates.
  void searchReorderings() {
    if (!mayReorder() || hasUserSchedule())
      return;
    std::vector<Candidate*> active;
    for (const auto& candidate : candidates_)
      if (candidate->fitsInMemory && !candidate->isSynthesized &&
          candidate->search.getDistance() != kMaxDistance)
        active.push_back(candidate.get());
    std::ranges::sort(active, {}, [](const Candidate* entry) {
      return std::tuple(!entry->dependsOnSchedule(), entry->search.getDistance(),
                        entry->config.getComplexity(), entry->config);
    });
    for (Candidate* candidate : std::span(active).first(std::min(active.size(), kCandidateBatchSize)))
      if (getBestDistance().mismatchCount != 0 && !shouldStop())
        if (const std::optional<SynthesisResult> found =
                findMatchingReordering(candidate->runner, candidate->search.getClosestSchedule(), observed_,
                                       kReorderingBudget, getRemainingRuns()))
          candidate->search.recordExternalResult(found->schedule, found->distance, found->runCount);
  }

  /// Runs each configuration under the baseline schedules, in order of increasing complexity.
  void tryConfigs() {
    for (const DeviceConfig& config : getInitialConfigs(launch_))
      enqueueConfig(config);
    for (bool isFirst = true; isFirst || shouldTryNextConfig(); isFirst = false) {
      const DeviceConfig config = queue_.extract(queue_.begin()).mapped();
      try {
        candidates_.push_back(makeCandidate(config));
      } catch (const InputError&) {
        if (isFirst)
          throw;
        continue; // The configuration is invalid for this launch.
      }
      Candidate& candidate = *candidates_.back();
      for (const RunOptions& schedule : getBaselineSchedules(candidate.runner))
        if (candidate.search.getDistance() != Distance{} && !shouldStop())
          candidate.runUnlessOutOfMemory(
              [&] { candidate.conflicts.addRun(candidate.search.evaluate(schedule)); });
      for (const DeviceConfig& refined :
           refineConfig(config, candidate.conflicts, candidate.runner, userOptions_))
        enqueueConfig(refined);
      enqueueContraction(candidate);
    }
  }

  bool shouldTryNextConfig() {
    if (queue_.empty() || candidates_.size() >= (isHuge() ? kMaxHugeLaunchConfigs : kMaxConfigCount) ||
        isBudgetExhausted())
      return false;
    return getBestDistance() != Distance{} || queue_.begin()->first < getBest().getComplexity();
  }

  /// Searches the schedules of the candidates in rounds with a growing budget. After the first round, each
  /// candidate's budget is divided by its rank by distance.
  void searchSchedules() {
    std::vector<Candidate*> active;
    for (const auto& candidate : candidates_)
      if (candidate->dependsOnSchedule() && (!hasUserSchedule() || canVarySeed()))
        active.push_back(candidate.get());
    for (std::uint64_t roundBudget = kFirstRoundBudget; !active.empty() && !isFinished();
         roundBudget = std::min(roundBudget * 3 / 2, kMaxRoundBudget)) {
      std::erase_if(active, [](const Candidate* entry) { return !entry->fitsInMemory; });
      std::ranges::sort(active, {}, [](const Candidate* entry) {
        return std::tuple(entry->search.getDistance(), entry->config.getComplexity(), entry->config);
      });
      // The batch size is fixed because the result must not depend on the thread count.
      for (std::size_t rank = 0; rank < active.size() && !isFinished(); rank += kCandidateBatchSize) {
        const std::size_t count = std::min(kCandidateBatchSize, active.size() - rank);
        const std::uint64_t runsPerCandidate = getRemainingRuns() / count + 1;
        forEachIndex(count, userOptions_.threads, [&](std::uint64_t index) {
          const std::uint64_t divisor = rank + index + 1;
          searchCandidate(*active[rank + index],
                          roundBudget == kFirstRoundBudget ? roundBudget : roundBudget / divisor,
                          runsPerCandidate);
          return true;
        });
      }
    }
  }

  void searchCandidate(Candidate& candidate, std::uint64_t budget, std::uint64_t maxRunCount) const {
    GuidedSearch& search = candidate.search;
    candidate.runUnlessOutOfMemory([&] {
      for (const std::uint64_t costLimit = search.getTotalCost() + budget,
                               runLimit = search.getRunCount() + maxRunCount;
           search.getTotalCost() < costLimit && search.getRunCount() < runLimit &&
           search.getDistance() != Distance{} && !shouldStop();)
        if (hasUserSchedule())
          search.evaluate(candidate.runner.withSchedule(*userOptions_.schedule, search.getRunCount()));
        else
          search.runIteration();
    });
  }

  /// Returns the least complex candidate that does as well under the closest schedule of `closestCandidate`.
  Candidate& simplifyConfig(Candidate& closestCandidate) {
    Candidate* simplest = &closestCandidate;
    for (const auto& other : candidates_)
      if (other->config.getComplexity() < simplest->config.getComplexity() &&
          other->preparedLaunch.launch.range == closestCandidate.preparedLaunch.launch.range &&
          other->config.warpSize == closestCandidate.config.warpSize && !shouldStop()) {
        other->runUnlessOutOfMemory([&] {
          other->search.evaluate(
              withScheduleFrom(other->runner.getOptions(), closestCandidate.search.getClosestSchedule()));
        });
        if (std::pair(other->search.getDistance(), other->getComplexity()) <
            std::pair(simplest->search.getDistance(), simplest->getComplexity()))
          simplest = other.get();
      }
    return *simplest;
  }

  Explanation buildExplanation(const Candidate& candidate) const {
    const Distance distance = candidate.search.getDistance();
    Explanation explanation{.found = distance.mismatchCount == 0,
                            .prepared = candidate.preparedLaunch,
                            .runCount = computeTotals().first};
    RunOptions& options = explanation.prepared.request.options;
    const CancellationTimer postProcessingTimer(options_.limits.control.interrupt,
                                                getPostProcessingTimeout(options_.limits.seconds));
    const ScheduleRunner runner(candidate.preparedLaunch.launch, candidate.runner.getOptions(),
                                postProcessingTimer.getFlag());
    if (distance != kMaxDistance) {
      const auto isAsClose = [&](const SearchRun& searchRun) {
        return compareWithObserved(searchRun, observed_).distance <= distance;
      };
      const RunOptions& closest = candidate.search.getClosestSchedule();
      options = withScheduleFrom(options,
                                 hasUserSchedule() || isInterrupted() || candidate.isSynthesized
                                     ? closest
                                     : shrinkSchedule(runner, closest, isAsClose, kExplanationShrinkBudget));
    }
    SearchRun searchRun{candidate.preparedLaunch.launch.clone()};
    // For a huge launch each task takes seconds, so they run in parallel.
    forEachIndex(2, isHuge() ? userOptions_.threads : 1, [&](std::uint64_t task) {
      if (task == 0)
        searchRun.result =
            run(searchRun.launch, options,
                {.control = {distance == kMaxDistance ? options_.limits.control.interrupt : nullptr}});
      else if (!postProcessingTimer.isCancelled())
        explanation.summary = summarizeSchedule(runner, options, explanation.prepared.request.fpContract);
      return true;
    });
    describeMismatchedValues(compareWithObserved(searchRun, observed_), explanation);
    explanation.found &= explanation.mismatchCount == 0;
    for (const ObservedBuffer& buffer : observed_)
      explanation.observedCount += std::ranges::count_if(
          buffer.values, [](const ExpectedValue& value) { return value.number.has_value(); });
    if (searchRun.isInterrupted() || postProcessingTimer.isCancelled())
      explanation.summary.clear();
    explanation.report = makeReport(explanation.prepared, searchRun.launch, std::move(searchRun.result));
    explanation.replay = serializeOptions(explanation.prepared.request, launch_.request);
    return explanation;
  }

  static void describeMismatchedValues(const Comparison& comparison, Explanation& explanation) {
    for (const ValueMismatch& mismatch : comparison.mismatches) {
      const BufferView& buffer = comparison.buffers[mismatch.buffer];
      const ScalarValue actual = buffer[mismatch.index];
      if (mismatch.match == ExpectedValue::MatchKind::Undefined)
        ++explanation.uninitializedCount;
      else if (++explanation.mismatchCount <= kMaxListedMismatches)
        explanation.mismatches.push_back({buffer.getComponentName(mismatch.index),
                                          formatNumber(*mismatch.observed->number), formatNumber(actual)});
    }
  }

  void enqueueConfig(const DeviceConfig& config) {
    if (enqueued_.insert(config).second)
      queue_.emplace(config.getComplexity(), config);
  }

  std::unique_ptr<Candidate> makeCandidate(const DeviceConfig& config) {
    PreparedLaunch prepared{launch_.request, launch_.launch.clone(), launch_.defaultedIndices};
    config.applyTo(prepared.request);
    prepared.launch.range.local = config.local.value_or(prepared.launch.range.local);
    if (config.fpContract) {
      if (!contractedProgram_)
        contractedProgram_ = compileRequest(prepared.request);
      prepared.launch.program = *contractedProgram_;
    }
    validateLaunch(prepared.launch, prepared.request.options);
    resolveBufferSizes(prepared);
    return std::make_unique<Candidate>(config, std::move(prepared), observed_, timer_.getFlag());
  }

  /// Sizes each auto-sized buffer for what a first run accesses, or for its observed values if they are
  /// longer.
  void resolveBufferSizes(PreparedLaunch& prepared) const {
    const std::vector<Parameter>& parameters = prepared.launch.getSignature().parameters;
    if (prepared.hasAutoSizedArguments()) {
      RunResult firstRun = run(prepared.launch.clone(), Candidate::getUncheckedOptions(prepared));
      for (const ObservedBuffer& buffer : observed_)
        if (const auto parameter = std::ranges::find(parameters, buffer.name, &Parameter::name);
            parameter != parameters.end()) {
          const std::uint64_t componentCount = getComponents(*buffer.type).size();
          std::uint64_t& requiredBytes = firstRun.inferredSizes[parameter - parameters.begin()];
          requiredBytes = std::max(requiredBytes, (buffer.values.size() + componentCount - 1) /
                                                      componentCount * buffer.type->size);
        }
      setInferredSizes(prepared.launch, firstRun.inferredSizes);
    }
    const std::vector<BufferView> buffers = makeBufferViews(prepared.launch);
    for (const ObservedBuffer& buffer : observed_)
      if (const std::uint64_t size = buffer.findView(buffers).size(); buffer.values.size() > size)
        throw InputError(fmt::format("{} were observed for buffer {}, which has only {}",
                                     formatCount(buffer.values.size(), "value"), quote(buffer.name), size));
  }

  /// Queues the configuration of `candidate` with floating-point contraction, if that changes its outcome.
  void enqueueContraction(const Candidate& candidate) {
    DeviceConfig config = candidate.config;
    if (config.fpContract || !options_.searchContraction || launch_.request.fpContract ||
        launch_.request.units.empty() || shouldStop() || !candidate.fitsInMemory ||
        candidate.search.getDistance() == Distance{})
      return;
    config.fpContract = true;
    const RunOptions& schedule = candidate.search.getClosestSchedule();
    if (makeCandidate(config)->runner.run(schedule).computeFingerprint() !=
        candidate.runner.run(schedule).computeFingerprint())
      enqueueConfig(config);
  }

  [[nodiscard]] bool hasUserSchedule() const {
    return userOptions_.schedule || !userOptions_.choices.empty();
  }
  [[nodiscard]] bool canVarySeed() const {
    return userOptions_.schedule > Schedule::RoundRobin && userOptions_.seed == 0 &&
           userOptions_.choices.empty();
  }

  [[nodiscard]] std::vector<RunOptions> getBaselineSchedules(const ScheduleRunner& runner) const {
    std::vector<RunOptions> schedules{runner.getOptions()};
    for (const Schedule schedule : {Schedule::Forward, Schedule::Reverse, Schedule::RoundRobin})
      if (!hasUserSchedule() && schedule != runner.getDevice().schedule)
        schedules.push_back(runner.withSchedule(schedule));
    return schedules;
  }

  /// Returns the candidate with the smallest distance, and among those the lowest complexity.
  [[nodiscard]] Candidate& getBest() const {
    return **std::ranges::min_element(candidates_, {}, [](const auto& candidate) {
      return std::pair(candidate->search.getDistance(), candidate->getComplexity());
    });
  }

  [[nodiscard]] Distance getBestDistance() const { return getBest().search.getDistance(); }

  /// Returns the run count and the cost, summed over all candidates.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> computeTotals() const {
    std::pair<std::uint64_t, std::uint64_t> sum;
    for (const auto& candidate : candidates_) {
      sum.first += candidate->search.getRunCount();
      sum.second += candidate->search.getTotalCost();
    }
    return sum;
  }

  [[nodiscard]] std::uint64_t getRemainingRuns() const {
    constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62U;
    const std::uint64_t limit = std::min(options_.limits.maxRunCount.value_or(kUnlimited), kUnlimited);
    return limit - std::min(limit, computeTotals().first);
  }

  [[nodiscard]] bool isInterrupted() const { return options_.limits.control.isInterrupted(); }
  [[nodiscard]] bool shouldStop() const { return isInterrupted() || timer_.hasElapsed(); }

  bool isFinished() { return isBudgetExhausted() || getBestDistance() == Distance{}; }

  /// Returns whether the cost, run or time limit is reached. Also updates `budget_` and reports progress.
  bool isBudgetExhausted() {
    const auto [runCount, totalCost] = computeTotals();
    const Distance distance = getBestDistance();
    if (distance.mismatchCount == 0)
      budget_ = std::min(budget_, totalCost + kBudgetAfterMatch);
    if (const auto& progress = options_.limits.control.onProgress) {
      const std::uint64_t permille =
          std::max<std::uint64_t>(timer_.getElapsedPermille(), totalCost / (budget_ / 1000));
      progress(runCount, std::min(runCount + getRemainingRuns(),
                                  runCount * 1000 / std::clamp<std::uint64_t>(permille, 1, 1000)));
    }
    return totalCost >= budget_ || getRemainingRuns() == 0 || shouldStop();
  }

  static constexpr std::size_t kCandidateBatchSize = 4;

  const PreparedLaunch& launch_;
  const RunOptions& userOptions_;
  const std::uint64_t itemCount_ = getVolume(launch_.launch.range.global);
  std::span<const ObservedBuffer> observed_;
  const ExplainOptions& options_;
  CancellationTimer timer_;
  std::uint64_t budget_ =
      options_.limits.maxRunCount || options_.limits.seconds ? ~std::uint64_t{0} : kBudget;
  std::optional<Program> contractedProgram_;
  std::set<DeviceConfig> enqueued_;
  std::multimap<unsigned, DeviceConfig> queue_; ///< Keyed by complexity; ties keep insertion order.
  std::vector<std::unique_ptr<Candidate>> candidates_;
};

} // namespace

Explanation explain(const PreparedLaunch& launch, std::span<const ObservedBuffer> observed,
                    const ExplainOptions& options) {
  return Explainer(launch, observed, options).explain();
}

} // namespace clsim

#include "features/search/synthesis/synthesize.hpp"

#include "features/search/synthesis/steps.hpp"

namespace clsim {
namespace {

/// Linux limits the length of one command-line argument, so a longer `--choices` could not be replayed.
constexpr std::size_t kMaxPrefixLength = 131'000;

class ScheduleSynthesizer {
public:
  ScheduleSynthesizer(const ScheduleRunner& runner, std::span<const ObservedBuffer> observed,
                      SynthesisOptions options)
      : runner_(runner), context_{runner, observed}, options_(options) {}

  SynthesisResult synthesizeSchedule() {
    for (const Schedule schedule : {Schedule::Forward, Schedule::RoundRobin, Schedule::Reverse})
      if (!isDone())
        evaluate(runner_.withSchedule(schedule), 0);
    if (!isDone())
      if (const CandidateExecution baseline = context_.runLogged({}); baseline.isUsable())
        synthesizeFrom(baseline);
    best_.runCount = context_.runCount;
    return best_;
  }

private:
  [[nodiscard]] bool isDone() const { return best_.distance == Distance{} || runner_.isCancelled(); }

  void synthesizeFrom(const CandidateExecution& baseline) {
    const Sharing sharing = computeSharing(baseline.getLog());
    best_.needsMoreResidentGroups = sharing == Sharing::BetweenGroups && options_.mayAddResidentGroups;
    if (sharing == Sharing::None || best_.needsMoreResidentGroups)
      return;
    const std::optional<CandidateExecution> forcedExecution = solveRacingReads(context_, baseline);
    if (const CandidateExecution& solved = forcedExecution ? *forcedExecution : baseline; solved.isUsable()) {
      const RaceConstraints races = computeRaceConstraints(context_, solved);
      for (const CounterValueUse use : {CounterValueUse::AsIndex, CounterValueUse::Stored}) {
        std::vector<OrderingConstraint> constraints =
            isDone() ? std::vector<OrderingConstraint>() : inferAtomicCounterOrder(solved, use);
        if (constraints.empty() && (use == CounterValueUse::Stored || races.constraints.empty()))
          continue;
        std::ranges::copy(races.constraints, std::back_inserter(constraints));
        const SchedulePrefix prefix = solveSchedule(solved, constraints, runner_.hasQueuedGroups());
        evaluateWithCorrections(
            prefix, context_.runLogged(options_.mayReorder ? withAccessReorderings(races.forcedReads, prefix)
                                                           : prefix));
      }
    }
    if (!isDone())
      evaluateWithCorrections({.segments = {{}}}, baseline);
    if (best_.distance.mismatchCount != 0 && !isDone() && sharing == Sharing::WithinGroups)
      evaluate(solveGroupByGroup(context_, baseline, options_.mayReorder));
  }

  /// Evaluates `prefix` with the reorderings of `execution`, a run of its segments, and then with corrections
  /// for the remaining mismatches.
  void evaluateWithCorrections(const SchedulePrefix& prefix, const CandidateExecution& execution) {
    if (!execution.isUsable())
      return;
    const std::vector<AccessReordering> reorderings = execution.getLog().getReorderings();
    if (execution.comparison.distance < best_.distance)
      evaluate(withAccessReorderings(reorderings, prefix));
    if (isDone() || !options_.mayReorder)
      return;
    if (std::vector<AccessReordering> corrected = addCorrections(context_, execution);
        corrected != reorderings)
      evaluate(withAccessReorderings(std::move(corrected), prefix));
  }

  void evaluate(SchedulePrefix prefix) {
    const std::size_t reorderingCount = countReorderings(prefix);
    if (reorderingCount == 0 && runner_.getDevice().memory != MemoryRule::Weak)
      prefix.reorderings.reset();
    if (const RunOptions schedule = runner_.withSchedule(prefix); schedule.choices.size() <= kMaxPrefixLength)
      evaluate(schedule, reorderingCount);
  }

  /// Runs `schedule`, and keeps it if it is the best so far. The run validates its reorderings against the
  /// memory model, as its replay will.
  void evaluate(const RunOptions& schedule, std::size_t reorderingCount) {
    ++context_.runCount;
    const Distance distance = compareWithObserved(runner_.run(schedule), context_.observed).distance;
    if (std::tie(distance, reorderingCount) < std::tie(best_.distance, bestReorderingCount_) ||
        context_.runCount == 1) {
      best_ = {schedule, distance};
      bestReorderingCount_ = reorderingCount;
    }
  }

  const ScheduleRunner& runner_;
  SynthesisContext context_;
  SynthesisOptions options_;
  SynthesisResult best_;
  std::size_t bestReorderingCount_ = 0;
};

} // namespace

SynthesisResult synthesizeSchedule(const ScheduleRunner& runner, std::span<const ObservedBuffer> observed,
                                   SynthesisOptions options) {
  return ScheduleSynthesizer(runner, observed, options).synthesizeSchedule();
}

} // namespace clsim

#include "simulator/fixits/fixit_search.hpp"

#include "clsim/error.hpp"
#include "core/format.hpp"
#include "simulator/fixits/candidates.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxCandidatesPerGenerator = 24;

/// Returns the maximum number of edits to try. Each compiles the entire program, so the budget shrinks with
/// the size of the source.
unsigned getAttemptBudget(const FixItSearchInput& input) {
  constexpr std::size_t kCompiledBytesBudget = 1U << 19U;
  if (input.triageOptions.ignoreLimits)
    return 400;
  std::size_t bytes = 1;
  for (const auto& [name, text] : input.fullLaunch.program.getSources())
    bytes += text.size();
  return input.reduced.isExpensive ? 0 : std::min<std::size_t>(kCompiledBytesBudget / bytes, 24);
}

Edits concatenateEdits(Edits edits, const Edits& extraEdits) {
  edits.insert(edits.end(), extraEdits.begin(), extraEdits.end());
  return edits;
}

/// Whether each of `findings` matches a different one of `knownFindings`. An edit may change a fingerprint.
bool areAllKnown(std::span<const Finding> findings, std::vector<const Finding*> knownFindings) {
  return std::ranges::all_of(findings, [&](const Finding& finding) {
    const auto findMatch = [&](MatchScope scope) {
      return std::ranges::find_if(knownFindings, [&](const Finding* knownFinding) {
        return haveSameCause(*knownFinding, finding, scope) &&
               (scope == MatchScope::Fingerprint || knownFinding->severity >= finding.severity);
      });
    };
    auto match = findMatch(MatchScope::Fingerprint);
    if (match == knownFindings.end())
      match = findMatch(MatchScope::EditedSource);
    if (match == knownFindings.end())
      return false;
    knownFindings.erase(match);
    return true;
  });
}

class FixItFinder {
public:
  explicit FixItFinder(const FixItSearchInput& input)
      : input_(input), reduced_(input.reduced), currentResult_(reduced_.original) {
    options_.checks.add(FindingKind::BarrierDivergence);
  }

  void findFixIt(Finding& finding, std::span<Finding* const> findings) {
    if (remainingAttempts_ == 0 || !finding.fixIt.edits.empty())
      return;
    try {
      if (!source_)
        source_.emplace(input_.units, input_.fullLaunch.program.getSources());
    } catch (const Error&) { // The finding is still reported, without a fix-it.
      remainingAttempts_ = 0;
      return;
    }
    const FixItContext context{finding, input_.fullLaunch, *source_};
    FixItCandidates safeBarriers;
    for (const auto generate : {widenBarrierFlags, moveBarrierOutOfBranch, makeUpdateAtomic, addBarriers,
                                addBoundsGuard, zeroAccumulator}) {
      FixItCandidates candidates = generate(context);
      candidates.resize(std::min(candidates.size(), kMaxCandidatesPerGenerator));
      for (FixItCandidate& candidate : candidates) {
        const std::optional<EditedRun> editedRun = tryEdits(candidate.edits);
        if (eliminatesFinding(editedRun, finding))
          return acceptCandidate(candidate, *editedRun, finding, findings);
        if (editedRun && !candidate.barrierPosition.empty() && !addsDivergence(*editedRun) &&
            !hasDuplicateBraces(candidate, safeBarriers))
          safeBarriers.push_back(std::move(candidate));
      }
    }
    if (!tryBarrierCombination(safeBarriers, finding, findings) && remainingAttempts_ > 0 &&
        std::erase_if(finding.notes,
                      [](const Note& note) { return note.topic == Note::Topic::UnverifiedBarrier; }) > 0)
      finding.notes.push_back(
          {.text = "barriers were tried nearby, but each one diverged or left the race: every "
                   "work-item of the group must pass a barrier between each such pair of accesses"});
  }

  /// Runs the launch with all the accepted fix-its, and keeps them only if no schedule shows a new finding.
  void verifyFixIts() {
    if (fixedFindings_.empty())
      return;
    Launch launch = reduced_.launch;
    launch.program = *program_;
    RunOptions options = options_;
    std::vector<Finding> remaining = currentResult_.findings;
    const bool isFullRange = reduced_.isFullRange || input_.triageOptions.ignoreLimits ||
                             getVolume(input_.fullLaunch.range.global) <= kMaxCheapItemCount;
    if (!reduced_.isFullRange) {
      remaining.assign(input_.findings.begin(), input_.findings.end());
      std::erase_if(remaining, [](const Finding& finding) { return !finding.fixIt.edits.empty(); });
    }
    if (isFullRange && !reduced_.isFullRange) {
      launch.range = input_.fullLaunch.range;
      options.maxSteps = input_.options.maxSteps;
    }
    const bool isSameRange = launch.range == reduced_.launch.range;
    const std::vector<Finding>& expectedFindings = isSameRange ? currentResult_.findings : remaining;
    std::vector<RunOptions> schedules(isSameRange ? 0 : 1, options);
    for (const Schedule schedule : {Schedule::Forward, Schedule::Reverse, Schedule::Random})
      if (schedule != resolveDeviceModel(options).schedule || !options.choices.empty())
        schedules.push_back(withSchedule(schedule, options));
    const bool isVerified = std::ranges::all_of(schedules, [&](const RunOptions& schedule) {
      return isNoWorse(runAndRollBack(launch, schedule, {reduced_.control}), expectedFindings);
    });
    for (auto& [finding, help] : fixedFindings_)
      if (isVerified)
        addHelpNote(*finding, std::move(help), remaining, isFullRange);
      else
        finding->fixIt = {};
  }

private:
  struct EditedRun {
    Program program;
    RunResult run;
  };

  /// Runs the reduced launch with `edits` added. Returns nullopt if they do not compile or the budget is
  /// exhausted.
  std::optional<EditedRun> tryEdits(const Edits& edits) {
    if (remainingAttempts_ == 0 || hasOverlap(edits, acceptedEdits_))
      return std::nullopt;
    --remainingAttempts_;
    const Edits allEdits = concatenateEdits(acceptedEdits_, edits);
    std::vector<BuildRequest> units(input_.units.begin(), input_.units.end());
    for (BuildRequest& unit : units)
      for (const SourceEdit& edit : allEdits) {
        const bool isAnotherUnit =
            std::ranges::find(input_.units, edit.file, &BuildRequest::fileName) != input_.units.end();
        if (edit.file == unit.fileName || !isAnotherUnit)
          (edit.file == unit.fileName ? unit.text : unit.includes[edit.file]) =
              applyEdits(edit.file, input_.fullLaunch.program.getSources().at(edit.file), allEdits);
      }
    Launch launch = reduced_.launch;
    try {
      launch.program = Program::link(units);
      EditedRun editedRun{launch.program, runAndRollBack(launch, options_, {reduced_.control})};
      if (editedRun.run.isTruncated())
        remainingAttempts_ = 0;
      return editedRun;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// Whether `after` ran to its end, and has only findings of `before` other than `excluded`.
  [[nodiscard]] bool isNoWorse(const RunResult& after, std::span<const Finding> before,
                               const Finding* excluded = nullptr) const {
    std::vector<const Finding*> knownFindings;
    for (const Finding& finding : before)
      if (excluded == nullptr || !haveSameCause(finding, *excluded, MatchScope::Fingerprint))
        knownFindings.push_back(&finding);
    return !after.isTruncated() && areAllKnown(after.findings, knownFindings);
  }

  [[nodiscard]] bool eliminatesFinding(const std::optional<EditedRun>& editedRun,
                                       const Finding& finding) const {
    return editedRun && editedRun->run.status <= currentResult_.status &&
           editedRun->run.suppressedCount <= currentResult_.suppressedCount &&
           !containsFinding(editedRun->run.findings, finding) &&
           isNoWorse(editedRun->run, currentResult_.findings, &finding);
  }

  [[nodiscard]] bool addsDivergence(const EditedRun& editedRun) const {
    const auto countDivergences = [](const RunResult& run) {
      return std::ranges::count(run.findings, FindingKind::BarrierDivergence, &Finding::kind);
    };
    return editedRun.run.status > currentResult_.status ||
           countDivergences(editedRun.run) > countDivergences(currentResult_);
  }

  /// Whether `candidate` wraps the same statement in braces as one of `others`, so that they cannot be
  /// combined.
  static bool hasDuplicateBraces(const FixItCandidate& candidate, const FixItCandidates& others) {
    return candidate.edits.size() > 1 && std::ranges::any_of(others, [&](const FixItCandidate& other) {
             return other.edits.size() > 1 && other.edits[0].offset == candidate.edits[0].offset;
           });
  }

  /// An unrolled loop needs a barrier in each iteration. This inserts all of `barriers`, and then removes
  /// each that is unnecessary.
  bool tryBarrierCombination(FixItCandidates barriers, Finding& finding, std::span<Finding* const> findings) {
    const auto combineExcept = [&](std::size_t excluded) {
      Edits edits;
      for (std::size_t i = 0; i < barriers.size(); ++i)
        edits = i == excluded ? edits : concatenateEdits(edits, barriers[i].edits);
      return edits;
    };
    std::optional<EditedRun> best =
        barriers.size() > 1 ? tryEdits(combineExcept(barriers.size())) : std::nullopt;
    if (!eliminatesFinding(best, finding))
      return false;
    for (std::size_t index = barriers.size(); index-- > 0 && barriers.size() > 2;)
      if (std::optional<EditedRun> editedRun = tryEdits(combineExcept(index));
          eliminatesFinding(editedRun, finding)) {
        best = std::move(editedRun);
        barriers.erase(barriers.begin() + static_cast<std::ptrdiff_t>(index));
      }
    std::ranges::sort(barriers, {}, &FixItCandidate::location);
    std::vector<std::string> positions;
    for (const FixItCandidate& barrier : barriers)
      positions.push_back(barrier.barrierPosition);
    acceptCandidate(
        {combineExcept(barriers.size()),
         fmt::format("put '{};' {}", getDetails<RaceDetails>(finding).barrier, formatList(positions)),
         barriers[0].location},
        *best, finding, findings);
    return true;
  }

  void acceptCandidate(const FixItCandidate& candidate, const EditedRun& editedRun, Finding& finding,
                       std::span<Finding* const> findings) {
    for (Finding* other : findings) {
      const bool isEliminated = std::ranges::none_of(editedRun.run.findings, [&](const Finding& remaining) {
        return haveSameCause(remaining, *other,
                             containsFinding(currentResult_.findings, remaining) ? MatchScope::Fingerprint
                                                                                 : MatchScope::EditedSource);
      });
      if (other->fixIt.edits.empty() && (other == &finding || isEliminated)) {
        other->fixIt.edits = candidate.edits;
        fixedFindings_.emplace_back(other,
                                    Note{Note::Kind::Help, candidate.message, Label{candidate.location}});
      }
    }
    acceptedEdits_ = concatenateEdits(acceptedEdits_, candidate.edits);
    program_ = editedRun.program;
    currentResult_ = editedRun.run;
  }

  void addHelpNote(Finding& finding, Note help, std::span<const Finding> remaining, bool isFullRange) const {
    // The other errors are already known to the user, or are reported with another launch.
    const auto& getLevel = input_.triageOptions.getLevel;
    finding.fixIt.isVerified = std::ranges::none_of(input_.findings, [&](const Finding& other) {
      const auto remains = [&](const Finding& after) {
        return after.severity == Severity::Error && haveSameCause(after, other, MatchScope::EditedSource);
      };
      return other.fixIt.edits.empty() && (!getLevel || getLevel(other) == TriageLevel::EffectAndFixIt) &&
             std::ranges::any_of(remaining, remains);
    });
    const bool isOnlyFixIt = acceptedEdits_ == finding.fixIt.edits;
    help.text += fmt::format(": with {}, {} {} under three schedules",
                             isOnlyFixIt ? "that" : "that and the other fixes",
                             isFullRange ? "the launch" : "a part of the launch",
                             containsError(remaining) ? "has other errors, but not this one," : "is clean");
    std::erase_if(finding.notes, [](const Note& note) { return note.kind == Note::Kind::Help; });
    finding.notes.push_back(std::move(help));
  }

  const FixItSearchInput& input_;
  const ReducedLaunch& reduced_;
  RunOptions options_ = reduced_.options;
  unsigned remainingAttempts_ = getAttemptBudget(input_);
  std::optional<EditableSource> source_;
  Edits acceptedEdits_;
  std::optional<Program> program_; ///< With `acceptedEdits_` applied.
  RunResult currentResult_;        ///< Of `program_`.
  std::vector<std::pair<Finding*, Note>> fixedFindings_;
};

} // namespace

void findFixIts(const FixItSearchInput& input, std::span<Finding* const> findings) {
  using enum FindingKind;
  FixItFinder finder(input);
  // Each of these may be what causes those after it.
  for (const FindingKind kind : {BarrierDivergence, DataRace, OutOfBounds, Uninitialized})
    for (Finding* finding : findings)
      if (finding->kind == kind && finding->severity == Severity::Error)
        finder.findFixIt(*finding, findings);
  finder.verifyFixIts();
}

} // namespace clsim

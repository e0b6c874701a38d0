#include "simulator/triage/effects.hpp"

#include "core/format.hpp"
#include "runtime/launch_context.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

bool dependsOnOrder(const Finding& finding) {
  return finding.kind == FindingKind::DataRace || finding.kind == FindingKind::BarrierDivergence;
}

bool storesSameValue(const Finding* finding) {
  return getDetails<RaceDetails>(*finding).storesSameValue;
}

/// How a rerun differed from the original run.
struct ResultDifference {
  std::vector<std::string> buffers;
  bool hasOtherDifference = false; ///< In the status or the `printf` output.

  explicit operator bool() const { return hasOtherDifference || !buffers.empty(); }
  [[nodiscard]] std::string toString() const {
    return buffers.empty()
               ? "the launch's status or printf output differs"
               : fmt::format("{} {}", formatQuotedList(buffers), buffers.size() == 1 ? "differs" : "differ");
  }
};

/// Reruns a reduced launch, and sets the Effect of findings from how the results differ.
class ImpactAnalyzer {
public:
  explicit ImpactAnalyzer(const ReducedLaunch& reduced) : reduced_(reduced), options_(reduced.options) {
    options_.checks = CheckSet::makeNone();
    // A group that stops at a divergent barrier has no results to compare.
    options_.barriers = BarrierRule::Counting;
    original_ = reduced.original.status == RunStatus::Completed ? reduced.original : reduced.run(options_);
  }

  void trySchedules(std::span<Finding* const> findings) const {
    std::vector<std::pair<Schedule, std::string_view>> schedules{{Schedule::Forward, "forward"},
                                                                 {Schedule::Reverse, "reverse"},
                                                                 {Schedule::RoundRobin, "round-robin"},
                                                                 {Schedule::Random, "random"}};
    if (options_.choices.empty())
      std::erase_if(schedules,
                    [&](const auto& entry) { return entry.first == resolveDeviceModel(options_).schedule; });
    // Interleaving schedules cost many times more, and reordering stores of the same value has no effect.
    if (reduced_.isExpensive || std::ranges::all_of(findings, storesSameValue))
      schedules.resize(1);
    for (const auto& [schedule, name] : schedules) {
      const RunResult rerunResult = reduced_.run(withSchedule(schedule, options_));
      if (rerunResult.isTruncated())
        return;
      if (const ResultDifference difference = compareToOriginal(rerunResult, false))
        return attributeDifference(findings, difference, name);
    }
    for (Finding* finding : findings)
      setEffect(*finding, Effect::NoneSeen,
                formatCount(schedules.size(), "other schedule") + " gave the same buffers");
  }

  void tryFillPatterns(Finding& finding) const {
    // A large positive number, and a large negative one, as an integer or a float of any width.
    for (const std::uint8_t byte : {0x45, 0xC5}) {
      const FillPattern fillPattern{finding.locations, byte};
      const RunResult rerunResult = reduced_.run(options_, &fillPattern);
      if (rerunResult.status == RunStatus::Interrupted)
        return;
      if (const ResultDifference difference = compareToOriginal(rerunResult, true))
        return setEffect(finding, Effect::ChangesResults,
                         "with a different value in that memory, " + difference.toString(),
                         difference.buffers);
    }
    // A variable that lives in a register is not read from memory that could be filled.
    const auto& details = getDetails<UninitializedDetails>(finding);
    if (finding.index || details.sourceParameter || details.readsLocalMemory)
      setEffect(finding, Effect::NoneSeen, "a different value in that memory gave the same buffers");
    else if (!finding.taintedParameters.empty())
      setEffect(finding, Effect::ChangesResults, "the uninitialized value is stored in a buffer",
                {getParameterName(finding.taintedParameters[0])});
  }

private:
  void setEffect(Finding& finding, Effect effect, const std::string& reason,
                 std::vector<std::string> buffers = {}) const {
    if (effect == Effect::NoneSeen &&
        (!reduced_.isFullRange || reduced_.original.status != RunStatus::Completed))
      return;
    finding.effect = effect;
    finding.changedBuffers = std::move(buffers);
    const char* prefix = effect == Effect::ChangesResults ? "this changes results: " : "no effect was seen: ";
    addNoteBeforeHelp(finding, {.text = prefix + reason, .topic = Note::Topic::Effect});
  }

  [[nodiscard]] const std::string& getParameterName(std::size_t parameter) const {
    return reduced_.launch.getSignature().parameters[parameter].name;
  }

  [[nodiscard]] ResultDifference compareToOriginal(const RunResult& rerunResult,
                                                   bool comparesPrintfOutput) const {
    ResultDifference difference{
        .hasOtherDifference = rerunResult.status != original_.status ||
                              (comparesPrintfOutput && rerunResult.printfOutput != original_.printfOutput)};
    for (std::size_t i = 0; i < rerunResult.digests.size(); ++i)
      if (rerunResult.digests[i] != original_.digests[i])
        difference.buffers.push_back(getParameterName(i));
    return difference;
  }

  /// If there are several errors, `difference` is attributed only to those about a buffer that changed.
  void attributeDifference(std::span<Finding* const> findings, const ResultDifference& difference,
                           std::string_view schedule) const {
    std::set<std::string> candidateErrors;
    for (const Finding& entry : reduced_.original.findings)
      if (dependsOnOrder(entry) && entry.severity == Severity::Error)
        candidateErrors.insert(entry.fingerprint());
    for (Finding* finding : findings) {
      const bool isOnlyCandidate = candidateErrors.size() == (finding->severity == Severity::Error ? 1 : 0);
      const bool isVariableChanged = std::ranges::count(difference.buffers, finding->variable) > 0;
      if (storesSameValue(finding) && !isVariableChanged)
        setEffect(*finding, Effect::NoneSeen, "in any order, the same value is stored");
      else if (isOnlyCandidate || sharesFixItWithAll(*finding, findings, candidateErrors.size()) ||
               (isVariableChanged && !storesSameValue(finding)))
        setEffect(*finding, Effect::ChangesResults,
                  fmt::format("under the {} schedule, {}", schedule, difference.toString()),
                  difference.buffers);
    }
  }

  static bool sharesFixItWithAll(const Finding& finding, std::span<Finding* const> findings,
                                 std::size_t candidateCount) {
    const auto sharesFixIt = [&](const Finding* otherFinding) {
      return otherFinding->fixIt.edits == finding.fixIt.edits;
    };
    return !finding.fixIt.edits.empty() &&
           std::cmp_greater_equal(std::ranges::count_if(findings, sharesFixIt), candidateCount);
  }

  const ReducedLaunch& reduced_;
  RunOptions options_;
  RunResult original_;
};

} // namespace

bool isEffectMeasurable(const Finding& finding) {
  // No rerun can show what an out-of-bounds write would corrupt on a device.
  return dependsOnOrder(finding) || finding.kind == FindingKind::Uninitialized ||
         (finding.kind == FindingKind::OutOfBounds && finding.index &&
          finding.participants.at(0).action == "read");
}

void measureEffects(const ReducedLaunch& reduced, std::span<Finding* const> findings) {
  constexpr std::size_t kMaxFillPatternRerunCount = 8;
  const ImpactAnalyzer analyzer(reduced);
  std::vector<Finding*> orderDependent;
  std::size_t fillPatternRerunCount = 0;
  for (Finding* finding : findings) {
    if (dependsOnOrder(*finding))
      orderDependent.push_back(finding);
    else if (isEffectMeasurable(*finding) && ++fillPatternRerunCount <= kMaxFillPatternRerunCount)
      analyzer.tryFillPatterns(*finding);
  }
  if (!orderDependent.empty())
    analyzer.trySchedules(orderDependent);
}

} // namespace clsim

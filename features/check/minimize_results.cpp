#include "features/check/minimize_results.hpp"

#include "features/check/conditions.hpp"
#include "features/check/input_format.hpp"
#include "features/check/render.hpp"
#include "features/search/cancellation_timer.hpp"
#include "features/search/parallel.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

/// A finding or gaps, with the smallest known launch that reproduces them.
struct MinimizedCause {
  std::optional<Finding> finding;
  std::vector<Gap> gaps;
  Witness witness;
};

Witness makeWitness(const LaunchRequest& request, const Program& program,
                    std::span<const std::string> extraArgs) {
  Witness witness{prepareRequest(request, program)};
  witness.inputs->launch = witness.inputs->launch.clone();
  LaunchRequest portableRequest = request;
  portableRequest.options = withDefaultPerformance(request.options);
  witness.replay = serializeOptions(portableRequest);
  witness.replay->insert(witness.replay->end(), extraArgs.begin(), extraArgs.end());
  witness.replayNote = request.file.empty()
                           ? "replay with " + joinShellArgs(*witness.replay)
                           : "replay with: " + formatCommand("run", portableRequest, extraArgs);
  return witness;
}

MinimizedCause minimizeCause(const CheckContext& context, const std::string& cause,
                             std::span<const Input> failingInputs, const SearchBudget& limits,
                             std::span<const std::string> extraArgs) {
  const InputSpace& space = context.space;
  const CancellationTimer timer(limits.control.interrupt, getPostProcessingTimeout(limits.seconds));
  ReproductionPredicate predicate(context, cause, timer.getFlag());
  const ShrunkInput shrunk = shrinkInput(space, predicate, failingInputs.front());
  const InputRun finalRun = InputRunner(context, nullptr).run(shrunk.input);
  if (std::ranges::count(finalRun.getCauses(), cause) == 0)
    return {.gaps = {{GapKind::Unsupported,
                      fmt::format("a shard has '{}', which its input no longer reproduces; was it "
                                  "made by another release of clsim?",
                                  cause)}}};
  MinimizedCause minimized{
      .witness = makeWitness(makeReplayRequest(space, shrunk.input, finalRun.result.inferredSizes),
                             space.getProgram(), extraArgs)};
  // A failure that needs a non-default value of an undeclared variable may be outside the kernel's contract.
  const bool isWithinContract = shrunk.requiredTerms.empty();
  const Finding* reproduced = finalRun.findFinding(cause);
  if (reproduced == nullptr) {
    for (const Gap& gap : finalRun.gaps)
      minimized.gaps.push_back({isWithinContract ? gap.kind : GapKind::PartialSearch,
                                fmt::format("{}; {}", gap.message, minimized.witness.replayNote)});
    return minimized;
  }
  Finding& finding = minimized.finding.emplace(*reproduced);
  if (!isWithinContract)
    finding.severity = Severity::Warning;
  for (const Note& note : describeConditions(space, predicate, shrunk, failingInputs))
    if (note.kind == Note::Kind::Help)
      finding.notes.push_back(note);
    else
      addNoteBeforeHelp(finding, note);
  CommandResult launchResult;
  if (finding.severity == Severity::Error)
    launchResult.addLaunchStatus(space.getKernel().name, finalRun.result.status);
  minimized.gaps = launchResult.gaps;
  return minimized;
}

void addSearchGaps(const CheckContext& context, const InputSearchResults& results, CommandResult& result) {
  const InputSpace& space = context.space;
  const std::string& kernel = space.getKernel().name;
  if (results.runCount == results.truncatedCount)
    result.addGap(GapKind::UnfinishedLaunch,
                  fmt::format("no launch of '{}' completed; use 'clsim run' to see why", kernel));
  else if (results.truncatedCount != 0)
    result.addGap(GapKind::PartialSearch,
                  fmt::format("{} of {} launches of '{}' were too long or too large to finish",
                              results.truncatedCount, results.runCount, kernel));
  std::vector<std::string> inferredSizeNames;
  for (std::size_t index = 0; index < space.getArguments().size(); ++index)
    if (const Parameter& parameter = space.getKernel().parameters[index];
        space.getArguments()[index].isAutoSized() ||
        (parameter.space == AddressSpace::Local && space.getRequest().findValue(parameter.name) == nullptr &&
         space.getRequest().storedArguments.empty()))
      inferredSizeNames.push_back(parameter.name);
  result.addInferredSizeGap(inferredSizeNames);
  result.addDisabledChecks(space.getRequest().options.checks);
  result.addProgram(space.getProgram());
}

} // namespace

KernelCheckResult minimizeResults(const CheckContext& context, const InputSearchResults& results,
                                  const SearchBudget& limits, CommandResult& result,
                                  std::span<const std::string> extraArgs) {
  std::vector<MinimizedCause> causes(results.failingInputs.size());
  forEachIndex(causes.size(), context.space.getRequest().options.threads, [&](std::uint64_t index) {
    const auto& [cause, failingInputs] =
        *std::next(results.failingInputs.begin(), static_cast<std::ptrdiff_t>(index));
    causes[index] = minimizeCause(context, cause, failingInputs, limits, extraArgs);
    return true;
  });
  // Causes are sorted by the severity that `run` gives them, so a demoted error precedes other warnings.
  for (MinimizedCause& cause : causes) {
    if (cause.finding)
      result.addFinding(std::move(*cause.finding), std::move(cause.witness));
    for (const Gap& gap : cause.gaps)
      result.addGap(gap.kind, gap.message);
  }
  KernelCheckResult checkResult{.kernel = context.space.getKernel().name,
                                .runCount = results.runCount,
                                .truncatedCount = results.truncatedCount};
  result.suppressedCount += results.suppressedCount;
  if (limits.control.isInterrupted())
    result.addLaunchStatus(checkResult.kernel, RunStatus::Interrupted);
  addSearchGaps(context, results, result);
  for (const op::Probe* site : context.model.sites.getSitesOfType<op::Probe>())
    for (const op::Probe::Line& line : site->lines)
      (results.reached.contains(site->id) ? checkResult.reached : checkResult.unreached)
          .insert(line.location);
  std::erase_if(checkResult.unreached,
                [&](const SourceRange& line) { return checkResult.reached.contains(line); });
  return checkResult;
}

KernelCheckResult check(const LaunchRequest& request, const Program& program, const SearchBudget& limits,
                        const ResultOracle& oracle, CommandResult& result) {
  const CheckContext context(request, program, oracle, limits.control.interrupt);
  KernelCheckResult checkResult = minimizeResults(context, searchInputs(context, limits), limits, result);
  result.kernel = checkResult.kernel;
  addUnreachedLines(result, {&checkResult, 1});
  return checkResult;
}

} // namespace clsim

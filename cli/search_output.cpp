#include "cli/search_output.hpp"

#include "cli/terminal.hpp"
#include "features/check/input_format.hpp"
#include "features/check/minimize_results.hpp"
#include "features/check/render.hpp"
#include "features/search/render.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <nlohmann/json.hpp>

namespace clsim::cli {
namespace {

/// Returns a report of the first outcome, in which a buffer counts as written if any outcome wrote it. Also
/// applies the requested display type and radix to the buffers of all `outcomes`.
LaunchReport summarizeOutcomes(const PreparedLaunch& inputs, std::vector<Outcome>& outcomes) {
  LaunchReport report = makeReport(inputs, inputs.launch, {});
  for (std::size_t index = 0; index < report.buffers.size(); ++index) {
    BufferView& displayed = report.buffers[index];
    for (Outcome& outcome : outcomes) {
      BufferView& buffer = outcome.buffers[index];
      std::tie(buffer.type, buffer.parts, buffer.hexadecimal) =
          std::tie(displayed.type, displayed.parts, displayed.hexadecimal);
    }
    displayed = outcomes.empty() ? displayed : outcomes[0].buffers[index];
    displayed.written =
        std::ranges::any_of(outcomes, [&](const Outcome& outcome) { return outcome.buffers[index].written; });
  }
  report.result.printfOutput = outcomes.empty() ? "" : outcomes[0].printed;
  return report;
}

void addExplorationKeys(Json& json, const OutputFlags& output, const Exploration& exploration) {
  json["runs"] = exploration.runCount;
  json["exhaustive"] = exploration.exhaustive;
  json["model"] = exploration.includesReorderings ? "weak" : "source-order";
  Json& outcomes = json["outcomes"] = Json::array();
  for (const Outcome& outcome : exploration.outcomes)
    outcomes.push_back({{"count", outcome.count},
                        {"status", getName(outcome.status)},
                        {"buffers", output.serializeBuffers(outcome.buffers)},
                        {"printf", outcome.printed},
                        {"replay", outcome.replay}});
}

Json variantToJson(const OutputFlags& output, const Variant& variant, const CommandResult& result) {
  Json json = {{"options", variant.options}, {"verdict", getName(variant.verdict)}};
  if (variant.verdict == Verdict::Rejected) {
    json["refusal"] = variant.errorMessage;
    return json;
  }
  json["findings"] = Json::array();
  for (const auto& [finding, replay] : variant.exploration.findings)
    if (std::ranges::any_of(result.findings, [&](const Finding& reported) {
          return haveSameCause(reported, finding, MatchScope::Search);
        }))
      json["findings"].emplace_back(toJson(finding))["replay"] = replay;
  addExplorationKeys(json, output, variant.exploration);
  return json;
}

/// Prints the JSON report of a shard. The verdict is left to `clsim merge`.
CommandResult printShard(CommandResult result, const std::function<void(Json&)>& addKeys) {
  // Findings must not fail a shard: a job scheduler would rerun it.
  result.isQuery = true;
  Json json = toJson(result);
  addKeys(json);
  print(renderJson(json));
  return result;
}

} // namespace

CommandResult reportExploration(const OutputFlags& output, const PreparedLaunch& inputs,
                                Exploration exploration, const SearchBudget& limits,
                                std::vector<std::string> extraArgs, const std::optional<std::string>& shard) {
  exploration.exhaustive &= !shard;
  CommandResult result;
  addExploration(result, inputs, exploration);
  output.finalizeResult(result, inputs.request.options, limits, !shard);
  const LaunchReport report = summarizeOutcomes(inputs, exploration.outcomes);
  ReportExtensions extensions{.htmlOptions = {.extraArgs = std::move(extraArgs)}};
  extensions.addKeys = [&](Json& json) {
    addLaunchKeys(json, report, output.serializeBuffers(report.buffers));
    addExplorationKeys(json, output, exploration);
    if (shard && !exploration.interrupted)
      json["shard"] = *shard;
  };
  if (shard)
    return printShard(result, extensions.addKeys);
  extensions.extendHtmlReport = [&](HtmlReport& htmlReport) {
    addOutcomes(htmlReport, inputs, exploration, extensions.htmlOptions);
  };
  if (output.needsText())
    extensions.textBefore =
        renderDefaults(report.defaults, output.getTextStyle()) +
        renderOutcomes(exploration, output.selectTextBuffers(report.buffers), output.truncatesBuffers());
  return output.writeOutputs(result, extensions);
}

CommandResult reportPortabilityTable(const OutputFlags& output, const PortabilityTable& table,
                                     const RunOptions& options) {
  CommandResult result = table.result;
  output.finalizeResult(result, options, {}, false);
  const auto addKeys = [&](Json& json) {
    json["variants"] = Json::array();
    for (const Variant& variant : table.variants)
      json["variants"].push_back(variantToJson(output, variant, result));
  };
  return output.writeOutputs(result, {.textBefore = renderTable(table), .addKeys = addKeys});
}

void validateCheckOutputs(const OutputFlags& output, const CheckContext& context) {
  if (!output.truncatesBuffers())
    throw InputError(
        "--print shows the buffers of one launch; replay a finding with 'clsim run' to see them");
  const std::vector<std::uint64_t> zeroSizes(context.space.getArguments().size());
  output.validate(prepareRequest(makeReplayRequest(context.space, context.initialInput, zeroSizes),
                                 context.space.getProgram()));
}

CommandResult reportSearches(const OutputFlags& output, std::span<const KernelSearch> searches,
                             const SearchBudget& limits, const std::vector<std::string>& extraArgs,
                             std::span<const std::string> shards) {
  const CheckContext& firstContext = *searches.front().context;
  std::vector<std::string> replayArgs = firstContext.oracle.serializeOptions();
  replayArgs.insert(replayArgs.end(), extraArgs.begin(), extraArgs.end());
  CommandResult result{.kernel = searches.size() == 1 ? firstContext.space.getKernel().name : ""};
  std::vector<KernelCheckResult> kernels;
  for (const auto& [context, results] : searches)
    kernels.push_back(minimizeResults(*context, results, limits, result, replayArgs));
  addUnreachedLines(result, kernels);
  output.finalizeResult(result, firstContext.space.getRequest().options, limits, shards.empty());
  const auto addKeys = [&](Json& json) {
    addToJson(json, result, kernels);
    if (!shards.empty() && result.status != RunStatus::Interrupted)
      json["shards"] = shards;
  };
  if (!shards.empty())
    return printShard(result, addKeys);
  ReportExtensions extensions{
      .textBefore = renderSearchSummary(kernels),
      .addKeys = addKeys,
      .htmlOptions = {.conclusion = renderSearchSummary(kernels), .extraArgs = replayArgs},
      .extendHtmlReport = [&](HtmlReport& htmlReport) { addCoverage(htmlReport, kernels); },
      .oracle = firstContext.oracle};
  return output.writeOutputs(result, extensions);
}

} // namespace clsim::cli

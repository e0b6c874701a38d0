#include "features/search/portability.hpp"

#include "clsim/error.hpp"
#include "features/search/observed_values.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxVariantCount = 1024;

std::vector<Variant> enumerateVariants(std::span<const Axis> axes) {
  std::vector<Variant> variants(1);
  for (const Axis& axis : axes) {
    if (variants.size() * axis.values.size() > kMaxVariantCount)
      throw InputError(fmt::format("--vary asks for more than {} combinations", kMaxVariantCount));
    std::vector<Variant> extended;
    for (const Variant& variant : variants)
      for (const std::string& value : axis.values) {
        extended.emplace_back(variant).values.push_back(value);
        extended.back().options.push_back(fmt::format("--{}={}", axis.option, value));
      }
    variants = std::move(extended);
  }
  return variants;
}

bool isCompleted(const Outcome& outcome) {
  return outcome.status == RunStatus::Completed;
}

std::optional<std::size_t> findReferenceVariant(std::span<const Variant> variants) {
  for (const bool isStrict : {true, false})
    for (std::size_t index = 0; index < variants.size(); ++index)
      if (const Exploration& exploration = variants[index].exploration;
          !exploration.outcomes.empty() && isCompleted(exploration.outcomes[0]) &&
          (!isStrict || (exploration.outcomes.size() == 1 && !variants[index].hasErrors)))
        return index;
  return std::nullopt;
}

/// Returns the buffers that `outcome` wrote, as expected values. Read-only buffers are excluded, since they
/// may themselves be varied.
std::vector<ObservedBuffer> getWrittenBuffers(const Outcome& outcome) {
  std::vector<ObservedBuffer> result;
  for (const BufferView& buffer : outcome.buffers)
    if (buffer.written)
      result.push_back(toObservedBuffer(buffer));
  return result;
}

/// A variant with a smaller launch may have shorter buffers, so only the common prefix is compared.
bool matchesExpected(const Outcome& outcome, std::span<const ObservedBuffer> expectedBuffers) {
  return std::ranges::all_of(expectedBuffers, [&](const ObservedBuffer& observed) {
    const BufferView buffer = observed.findView(outcome.buffers);
    for (std::uint64_t index = 0; index < std::min<std::uint64_t>(observed.values.size(), buffer.size());
         ++index)
      if (observed.values[index].compareWith(buffer[index]) != ExpectedValue::MatchKind::Exact)
        return false;
    return true;
  });
}

Verdict computeVerdict(const std::vector<Outcome>& outcomes,
                       std::span<const ObservedBuffer> expectedBuffers) {
  if (!std::ranges::all_of(outcomes, isCompleted))
    return Verdict::Hangs;
  const auto matchCount =
      std::ranges::count_if(outcomes, [&](const Outcome& o) { return matchesExpected(o, expectedBuffers); });
  if (matchCount == 0)
    return Verdict::Wrong;
  return matchCount == std::ssize(outcomes) ? Verdict::Right : Verdict::Varies;
}

void prependToReplays(Exploration& exploration, const std::vector<std::string>& args) {
  for (Outcome& outcome : exploration.outcomes)
    outcome.replay.insert(outcome.replay.begin(), args.begin(), args.end());
  for (SearchFinding& found : exploration.findings)
    found.replay.insert(found.replay.begin(), args.begin(), args.end());
}

} // namespace

Axis parseAxis(std::string_view text) {
  const std::size_t equalsIndex = text.find('=');
  if (equalsIndex == std::string_view::npos)
    throw InputError(fmt::format("{} is not OPTION=VALUES, as in 'local=1,2,32'", quote(text)));
  Axis axis{std::string(trim(text.substr(0, equalsIndex)))};
  axis.option.erase(0, axis.option.find_first_not_of('-'));
  const std::string_view list = text.substr(equalsIndex + 1);
  std::string_view name;
  for (const std::string_view value : split(list, list.find(';') == std::string_view::npos ? "," : ";")) {
    const std::size_t nameEnd = value.find('=');
    name = nameEnd == std::string_view::npos ? name : value.substr(0, nameEnd + 1);
    axis.values.push_back(std::string(nameEnd == std::string_view::npos ? name : "") + std::string(value));
    LaunchRequest validationRequest;
    setOption(validationRequest, axis.option, axis.values.back());
  }
  return axis;
}

PortabilityTable exploreVariants(const LaunchRequest& request, std::vector<Axis> axes,
                                 std::span<const std::string> expected, const SearchBudget& limits) {
  PortabilityTable table{.variants = enumerateVariants(axes)};
  table.axes = std::move(axes);
  SearchBudget variantLimits{limits.maxRunCount, limits.seconds, {limits.control.interrupt}};
  if (variantLimits.seconds)
    *variantLimits.seconds /= static_cast<double>(table.variants.size());

  std::optional<Program> program;
  std::vector<BuildRequest> compiledRequests;
  std::vector<ObservedBuffer> expectedBuffers;
  for (std::size_t index = 0; index < table.variants.size(); ++index) {
    Variant& variant = table.variants[index];
    LaunchRequest variantRequest = request;
    setOptions(variantRequest, variant.options);
    if (std::vector<BuildRequest> buildRequests = variantRequest.getBuildRequests();
        buildRequests != std::exchange(compiledRequests, buildRequests))
      program = compileRequest(variantRequest);
    std::optional<PreparedLaunch> prepared;
    try {
      prepared = prepareRequest(variantRequest, *program);
      validateLaunch(prepared->launch, variantRequest.options);
    } catch (const InputError& error) {
      variant.errorMessage = error.what();
      continue;
    }
    for (const std::string& text : expected.subspan(expectedBuffers.size()))
      expectedBuffers.push_back(withErrorContext("--expect", [&] {
        return parseObservedBuffer(text, makeReport(*prepared, prepared->launch, {}).buffers);
      }));
    inferBufferSizes(*prepared, variantLimits.control);
    variant.exploration = explore(prepared->launch, variantRequest.options, variantLimits);
    prependToReplays(variant.exploration, variant.options);
    addExploration(table.result, *prepared, variant.exploration);
    variant.hasErrors = std::ranges::any_of(variant.exploration.findings, [](const SearchFinding& found) {
      return found.finding.severity == Severity::Error;
    });
    if (variant.exploration.interrupted)
      table.variants.resize(index);
    else if (limits.control.onProgress)
      limits.control.onProgress(index + 1, table.variants.size());
  }
  if (table.result.witnesses.empty())
    throw InputError(table.variants[0].errorMessage);

  if (expected.empty())
    table.reference = findReferenceVariant(table.variants);
  if (table.reference)
    expectedBuffers = getWrittenBuffers(table.variants[*table.reference].exploration.outcomes[0]);
  for (Variant& variant : table.variants)
    if (!variant.errorMessage.empty()) {
      table.result.addGap(GapKind::PartialSearch, "a combination was not run: " + variant.errorMessage);
    } else {
      variant.verdict = computeVerdict(variant.exploration.outcomes, expectedBuffers);
      if (variant.verdict != Verdict::Right)
        table.result.failure = "not every combination gives the right results";
    }
  return table;
}

} // namespace clsim

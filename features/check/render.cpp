#include "features/check/render.hpp"

#include "core/format.hpp"
#include "simulator/report/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clsim {
namespace {

/// Returns the totals of `kernels`. A line of a shared function counts as reached if any kernel reaches it.
KernelCheckResult sumResults(std::span<const KernelCheckResult> kernels) {
  KernelCheckResult total;
  for (const KernelCheckResult& kernel : kernels) {
    total.runCount += kernel.runCount;
    total.truncatedCount += kernel.truncatedCount;
    total.reached.insert(kernel.reached.begin(), kernel.reached.end());
    total.unreached.insert(kernel.unreached.begin(), kernel.unreached.end());
  }
  std::erase_if(total.unreached, [&](const SourceRange& line) { return total.reached.contains(line); });
  return total;
}

/// Returns ranges such as "4" and "9-12". A range extends across lines that have no code.
std::vector<std::string> formatUnreachedRanges(const std::string& file, const KernelCheckResult& total) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges;
  for (const SourceRange& line : total.unreached) {
    if (line.file != file)
      continue;
    const bool extendsRange = !ranges.empty() && total.reached.lower_bound({file, ranges.back().second}) ==
                                                     total.reached.lower_bound(line);
    (extendsRange ? ranges.back() : ranges.emplace_back(line.line, 0)).second = line.line;
  }
  std::vector<std::string> formatted;
  for (const auto& [first, last] : ranges)
    formatted.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  return formatted;
}

} // namespace

std::string renderSearchSummary(std::span<const KernelCheckResult> kernels) {
  std::string text;
  for (const KernelCheckResult& kernel : kernels)
    text += fmt::format("'{}': {} {}{}, reaching {} of {}\n", kernel.kernel, kernel.runCount,
                        kernel.runCount == 1 ? "launch" : "launches",
                        kernel.truncatedCount == 0
                            ? ""
                            : fmt::format(" ({} stopped as too long or too large)", kernel.truncatedCount),
                        kernel.reached.size(),
                        formatCount(kernel.reached.size() + kernel.unreached.size(), "line"));
  return escapeControlCharacters(text);
}

void addUnreachedLines(CommandResult& result, std::span<const KernelCheckResult> kernels) {
  const KernelCheckResult total = sumResults(kernels);
  std::map<std::string, std::size_t> unreachedCounts;
  for (const SourceRange& line : total.unreached)
    ++unreachedCounts[line.file];
  for (const auto& [file, count] : unreachedCounts)
    result.addGap(GapKind::UnreachedCode,
                  fmt::format("not reached, and so not checked: {} {} of {}", count == 1 ? "line" : "lines",
                              formatList(formatUnreachedRanges(file, total)), file));
}

void addToJson(Json& json, const CommandResult& result, std::span<const KernelCheckResult> kernels) {
  for (std::size_t index = 0; index < result.findings.size(); ++index) {
    const PreparedLaunch& inputs = result.witnesses[result.findings[index].witnessIndex].inputs.value();
    json["findings"][index]["file"] = inputs.request.file;
    json["findings"][index]["kernel"] = inputs.launch.kernel;
  }
  for (const KernelCheckResult& kernel : kernels)
    json["kernels"].push_back(
        {{"name", kernel.kernel}, {"runs", kernel.runCount}, {"cut-short", kernel.truncatedCount}});
  const KernelCheckResult total = sumResults(kernels);
  json["runs"] = total.runCount;
  json["cut-short"] = total.truncatedCount;
  Json unreached = Json::array();
  for (const SourceRange& line : total.unreached)
    unreached.push_back(toJson(line));
  json["coverage"] = {{"lines", total.reached.size() + total.unreached.size()},
                      {"reached", total.reached.size()},
                      {"unreached", std::move(unreached)}};
}

} // namespace clsim

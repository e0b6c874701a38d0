#include "simulator/diagnosis/suppressions.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clsim {
namespace {

void parseSuppressionComment(std::string_view line, const Suppression& location,
                             std::vector<Suppression>& suppressions) {
  constexpr std::string_view kMarker = "clsim:";
  constexpr std::string_view kDirective = "allow(";
  const std::size_t commentStart = std::min(line.find("//"), line.find("/*"));
  const std::size_t markerStart = commentStart == line.npos ? line.npos : line.find(kMarker, commentStart);
  if (markerStart == line.npos)
    return;
  std::string_view kinds = trim(line.substr(markerStart + kMarker.size()));
  if (!kinds.starts_with(kDirective))
    return;
  kinds = kinds.substr(kDirective.size(), kinds.find(')') - kDirective.size());
  const bool isCommentOnly = trim(line.substr(0, commentStart)).empty();
  for (const std::string_view name : split(kinds, ","))
    if (const std::optional<FindingKind> kind = findKindByName(name))
      suppressions.push_back({*kind, location.file, location.line + (isCommentOnly ? 1 : 0)});
}

bool hasPathSuffix(std::string_view file, std::string_view suffix) {
  return suffix.empty() || file == suffix ||
         (file.ends_with(suffix) && file[file.size() - suffix.size() - 1] == '/');
}

} // namespace

std::vector<Suppression> parseInlineSuppressions(const SourceFiles& sources) {
  std::vector<Suppression> suppressions;
  for (const auto& [name, contents] : sources) {
    Suppression location{.file = name};
    for (const std::string_view line : splitLines(contents)) {
      ++location.line;
      parseSuppressionComment(line, location, suppressions);
    }
  }
  return suppressions;
}

bool isSuppressed(std::span<const Suppression> suppressions, std::span<const Suppression> inlineSuppressions,
                  FindingKind kind, std::string_view kernel, std::span<const SourceRange> locations,
                  std::vector<std::size_t>& usedIndices) {
  const auto matches = [&](const Suppression& suppression) {
    const auto matchesLocation = [&](const SourceRange& location) {
      return (suppression.line == 0 || suppression.line == location.line) &&
             hasPathSuffix(location.file, suppression.file);
    };
    // A finding about a host program without debug information has no location.
    return suppression.kind == kind && (suppression.kernel.empty() || suppression.kernel == kernel) &&
           (matchesLocation({}) || std::ranges::any_of(locations, matchesLocation));
  };
  const std::size_t usedCount = usedIndices.size();
  for (std::size_t index = 0; index < suppressions.size(); ++index)
    if (matches(suppressions[index]))
      usedIndices.push_back(index);
  return usedIndices.size() > usedCount || std::ranges::any_of(inlineSuppressions, matches);
}

std::string formatSuppression(const Suppression& suppression) {
  const auto& [kind, file, line, kernel] = suppression;
  return kernel.empty() ? fmt::format("{}:{}:{}", getKindInfo(kind).name, file.empty() ? "*" : file, line)
                        : fmt::format("{}:@{}", getKindInfo(kind).name, kernel);
}

} // namespace clsim

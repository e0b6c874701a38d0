#include "simulator/report/sarif.hpp"

#include "core/text.hpp"
#include "simulator/report/glyphs.hpp"
#include "simulator/report/json.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clsim {
namespace {

/// Percent-encodes `path`. Code-scanning services match a relative path against the repository; an absolute
/// one needs a scheme.
std::string toUri(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path.substr(path.starts_with("./") ? 2 : 0)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool isUnreserved =
        byte < 0x80 && (std::isalnum(byte) != 0 || c == '/' || c == '.' || c == '-' || c == '_');
    uri += isUnreserved ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// Escapes "](", which would form a link in a SARIF message.
Json makeSarifText(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i)
    escaped.append(text.substr(i).starts_with("](") ? "\\" : "").push_back(text[i]);
  return {{"text", escaped}};
}

Json makeSarifLocation(const SourceRange& range, const SourceFiles& sources) {
  Json physical = {{"artifactLocation", {{"uri", toUri(range.file)}}}};
  const std::optional<std::string_view> line = findSourceLine(sources, range);
  const auto toCharacterColumn = [&](std::size_t column) {
    return line ? decodeGlyphs(line->substr(0, column - 1)).size() + 1 : column;
  };
  if (range.line > 0)
    physical["region"]["startLine"] = range.line;
  if (range.line > 0 && range.column > 0) {
    physical["region"]["startColumn"] = toCharacterColumn(range.column);
    physical["region"]["endColumn"] = toCharacterColumn(range.column + std::max(range.length, 1U));
  }
  return {{"physicalLocation", std::move(physical)}};
}

Json makeSarifResult(const Finding& finding, const SourceFiles& sources, const std::string& defaultFile) {
  std::string message = finding.message;
  Json related = Json::array();
  std::vector<SourceRange> relatedRanges;
  const auto addRelatedLocation = [&](const SourceRange& range, std::string_view text) {
    relatedRanges.push_back(range);
    Json& location = related.emplace_back(makeSarifLocation(range, sources));
    location["id"] = related.size();
    location["message"] = makeSarifText(text);
  };
  for (const Note& note : finding.notes) {
    message += fmt::format("\n{}: {}", note.kind == Note::Kind::Help ? "help" : "note", note.text);
    if (note.source)
      addRelatedLocation(note.source->range, note.text);
  }
  for (std::size_t i = 1; i < finding.locations.size(); ++i)
    if (std::ranges::count(relatedRanges, finding.locations[i]) == 0)
      addRelatedLocation(finding.locations[i], "also involved");

  // GitHub drops a result that has no file and line.
  const bool hasLocation = !finding.locations.empty() && !finding.locations[0].file.empty();
  SourceRange location = hasLocation ? finding.locations[0] : SourceRange{defaultFile};
  location.line = std::max(location.line, 1U);
  Json locations = Json::array({makeSarifLocation(location, sources)});
  return {{"ruleId", getKindInfo(finding.kind).name},
          {"ruleIndex", static_cast<unsigned>(finding.kind)},
          {"level", getName(finding.severity)},
          {"message", makeSarifText(message)},
          {"locations", std::move(locations)},
          {"relatedLocations", std::move(related)},
          {"partialFingerprints", {{"clsim/v1", finding.fingerprint()}}},
          {"properties", {{"effect", getName(finding.effect)}}},
          {"occurrenceCount", std::max<std::uint64_t>(finding.count, 1)}};
}

} // namespace

std::string renderSarif(const CommandResult& result, const std::string& defaultFile) {
  Json driver = {{"name", "clsim"}, {"version", CLSIM_VERSION}};
  for (const FindingKindInfo& kind : kFindingKinds)
    driver["rules"].push_back({{"id", kind.name},
                               {"shortDescription", makeSarifText(kind.summary)},
                               {"fullDescription", makeSarifText(kind.summary)},
                               {"help", makeSarifText(kind.summary)},
                               {"defaultConfiguration", {{"level", getName(kind.severity)}}}});
  Json run = {{"tool", {{"driver", std::move(driver)}}},
              {"columnKind", "unicodeCodePoints"},
              {"results", Json::array()}};
  for (const Finding& finding : result.findings)
    run["results"].push_back(makeSarifResult(finding, result.sources, defaultFile));
  Json& invocation = run["invocations"].emplace_back(
      Json{{"executionSuccessful", result.hasVerdict()}, {"exitCode", getExitStatus(result)}});
  const auto addNotification = [&](std::string_view id, bool isError, const std::string& message) {
    invocation["toolExecutionNotifications"].push_back({{"descriptor", {{"id", id}}},
                                                        {"level", isError ? "error" : "note"},
                                                        {"message", makeSarifText(message)}});
  };
  for (const Gap& gap : result.gaps)
    addNotification(getName(gap.kind), gap.losesVerdict(),
                    (gap.losesVerdict() ? "no verdict: " : "") + gap.message);
  if (!result.failure.empty())
    addNotification("failure", true, result.failure);
  return renderJson(Json{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                         {"version", "2.1.0"},
                         {"runs", Json::array({std::move(run)})}});
}

} // namespace clsim

// Selects the source lines that an HTML report embeds.

#include "core/text.hpp"
#include "features/html/html_report.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace clsim {
namespace {

constexpr std::size_t kMaxSourceBytes = 120'000;
constexpr std::size_t kMaxLineBytes = 400;

/// Selects lines until their total size reaches kMaxSourceBytes.
class LineSelector {
public:
  explicit LineSelector(const SourceFiles& sources) {
    for (const auto& [name, text] : sources)
      files_[name] = splitLines(text);
  }

  void selectLines(std::string_view file, std::uint32_t line, std::uint32_t before, std::uint32_t after) {
    const auto found = files_.find(file);
    if (found == files_.end())
      return;
    const std::vector<std::string_view>& lines = found->second;
    const std::size_t last = std::min<std::size_t>(std::size_t{line} + after, lines.size());
    for (std::uint32_t number = std::max(line - std::min(line, before), 1U); number <= last; ++number) {
      const std::size_t cost = std::min(lines[number - 1].size(), kMaxLineBytes) + 8;
      if (byteCount_ + cost <= kMaxSourceBytes &&
          selectedLines_[found->first].try_emplace(number, lines[number - 1]).second)
        byteCount_ += cost;
    }
  }

  /// Selects each file that fits completely.
  void selectRemainingFiles() {
    for (const auto& [name, lines] : files_) {
      std::size_t cost = 0;
      for (const std::string_view line : lines)
        cost += line.size() + 8;
      if (byteCount_ + cost <= kMaxSourceBytes)
        selectLines(name, 1, 0, static_cast<std::uint32_t>(lines.size()));
    }
  }

  [[nodiscard]] const auto& getSelectedLines() const { return selectedLines_; }
  [[nodiscard]] std::size_t getLineCount(std::string_view file) const { return files_.at(file).size(); }

private:
  std::map<std::string_view, std::vector<std::string_view>> files_;
  std::map<std::string_view, std::map<std::uint32_t, std::string_view>> selectedLines_;
  std::size_t byteCount_ = 0;
};

std::vector<SourceRange> getLocations(const Finding& finding) {
  std::vector<SourceRange> locations = finding.locations;
  for (const Note& note : finding.notes)
    if (note.source)
      locations.push_back(note.source->range);
  for (const Participant& participant : finding.participants)
    for (const StackFrame& frame : participant.stack)
      locations.push_back(frame.where);
  return locations;
}

} // namespace

Json describeSources(const HtmlReport& report, std::span<const ReportFinding> findings) {
  LineSelector selector(report.sources);
  for (const std::uint32_t radius : {0, 8, 40})
    for (const ReportFinding& entry : findings)
      for (const SourceRange& location : getLocations(entry.finding))
        selector.selectLines(location.file, location.line, radius, radius);
  selector.selectLines(report.defaultLocation.file, report.defaultLocation.line, 2, 80);
  for (const auto& [name, file] : report.coverage.files)
    for (const auto& [line, count] : file.lines)
      if (count == 0)
        selector.selectLines(name, line, 2, 2);
  selector.selectRemainingFiles();

  Json files = Json::array();
  for (const auto& [name, selectedLines] : selector.getSelectedLines()) {
    const auto covered = report.coverage.files.find(std::string(name));
    Json lines = Json::array();
    for (const auto& [number, text] : selectedLines) {
      lines.push_back({number, truncateText(text, kMaxLineBytes)});
      if (covered != report.coverage.files.end() && covered->second.lines.contains(number))
        lines.back().push_back(covered->second.lines.at(number));
    }
    files.push_back({{"name", name}, {"length", selector.getLineCount(name)}, {"lines", std::move(lines)}});
  }
  return files;
}

} // namespace clsim

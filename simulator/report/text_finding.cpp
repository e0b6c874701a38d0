// Renders a finding in the style of a compiler diagnostic.
#include "core/text.hpp"
#include "simulator/report/glyphs.hpp"
#include "simulator/report/text.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kTabStop = 4;
constexpr std::size_t kMaxSnippetWidth = 160;
constexpr std::string_view kBlankGutter = "      | ";

/// A source line as displayed in a terminal. A very long line is truncated to the part around `focusOffset`.
class DisplayLine {
public:
  DisplayLine(std::string_view line, std::size_t focusOffset) {
    const std::size_t start = line.size() > kMaxSnippetWidth && focusOffset > kMaxSnippetWidth / 2
                                  ? std::min(focusOffset, line.size()) - kMaxSnippetWidth / 2
                                  : 0;
    text_ = start > 0 ? "..." : "";
    width_ = text_.size();
    for (const Glyph& glyph : decodeGlyphs(line.substr(start, kMaxSnippetWidth))) {
      columns_.emplace_back(start + glyph.offset, width_);
      const std::size_t width = glyph.displayText == "\t" ? kTabStop - width_ % kTabStop : glyph.width;
      text_ += glyph.displayText == "\t" ? std::string(width, ' ') : glyph.displayText;
      width_ += width;
    }
    if (line.size() > start + kMaxSnippetWidth)
      text_ += "...";
  }

  [[nodiscard]] const std::string& getText() const { return text_; }
  [[nodiscard]] std::size_t getColumn(std::size_t offset) const {
    const auto found =
        std::ranges::find_if(columns_, [&](const auto& glyph) { return glyph.first >= offset; });
    return found == columns_.end() ? width_ : found->second;
  }

private:
  std::string text_;
  std::size_t width_ = 0;
  /// The byte offset and the display column of each glyph.
  std::vector<std::pair<std::size_t, std::size_t>> columns_;
};

std::size_t getByteOffset(const SourceRange& range) {
  return std::max<std::size_t>(range.column, 1) - 1;
}

std::string formatLocation(const SourceRange& range) {
  const std::string line = fmt::format("{}:{}", escapeControlCharacters(range.file), range.line);
  return range.column == 0 ? line : fmt::format("{}:{}", line, range.column);
}

class FindingPrinter {
public:
  FindingPrinter(const SourceFiles& sources, TextStyle style) : sources_(sources), style_(style) {}

  std::string print(const Finding& finding) && {
    const bool isError = finding.severity == Severity::Error;
    const SourceRange location = finding.locations.empty() ? SourceRange{} : finding.locations[0];
    printHeading(
        location,
        style_.applyColor(isError ? TextColor::Error : TextColor::Warning, isError ? "error:" : "warning:"),
        style_.applyColor(TextColor::Bold, fmt::format("{} [{}]", escapeControlCharacters(finding.message),
                                                       getKindInfo(finding.kind).name)));
    printSnippets(finding.labels.empty() ? std::vector<Label>{{location}} : finding.labels);

    const auto firstHelp = std::ranges::find(finding.notes, Note::Kind::Help, &Note::kind);
    std::for_each(finding.notes.begin(), firstHelp, [&](const Note& entry) { printNote(entry); });
    printCallStacks(finding.participants);
    std::for_each(firstHelp, finding.notes.end(), [&](const Note& entry) { printNote(entry); });
    return std::move(text_);
  }

private:
  void printHeading(const SourceRange& location, std::string_view severityLabel, std::string_view message) {
    if (location.line != 0)
      text_ += style_.applyColor(TextColor::Bold, formatLocation(location) + ":") + " ";
    text_ += fmt::format("{} {}\n", severityLabel, message);
  }

  void printNote(const Note& note) {
    const bool isHelp = note.kind == Note::Kind::Help;
    printHeading(note.source ? note.source->range : SourceRange{},
                 style_.applyColor(isHelp ? TextColor::Help : TextColor::Note, isHelp ? "help:" : "note:"),
                 escapeControlCharacters(note.text));
    if (note.source)
      printSnippets({*note.source});
  }

  void printCallStacks(std::span<const Participant> participants) {
    std::set<CallStack> printedStacks;
    for (const Participant& participant : participants) {
      if (participant.stack.size() < 2 || !printedStacks.insert(participant.stack).second)
        continue;
      const Size3& id = participant.globalId;
      const unsigned dimensionCount = id[2] != 0 ? 3 : id[1] != 0 ? 2 : 1;
      std::string text = fmt::format("the {} by work-item {} is in '{}'", participant.action,
                                     formatCoordinates(id, dimensionCount), participant.stack[0].function);
      for (const StackFrame& frame : std::span(participant.stack).subspan(1))
        text += fmt::format(", called from '{}' at {}", frame.function, formatLocation(frame.where));
      printNote({.text = text});
    }
  }

  void printSnippets(std::vector<Label> labels) {
    while (!labels.empty()) {
      std::vector<Label> sameLineLabels;
      std::ranges::copy_if(labels, std::back_inserter(sameLineLabels),
                           [&](const Label& l) { return isOnSameLine(l.range, labels[0].range); });
      std::erase_if(labels,
                    [&](const Label& label) { return isOnSameLine(label.range, sameLineLabels[0].range); });
      if (const std::optional<std::string_view> line = findSourceLine(sources_, sameLineLabels[0].range))
        printSnippet(DisplayLine(*line, getByteOffset(sameLineLabels[0].range)), sameLineLabels);
    }
  }

  /// Prints `line` with `labels` underlined. The first label gets the caret. The rightmost caption follows
  /// the underlines, and the others go on lines below.
  void printSnippet(const DisplayLine& line, std::span<const Label> labels) {
    text_ += fmt::format("{:>5} | {}\n", labels[0].range.line, line.getText());
    if (labels[0].range.column == 0)
      return;
    std::string underline;
    std::vector<std::pair<std::size_t, std::string>> captions;
    for (const Label& label : labels) {
      const std::size_t start = line.getColumn(getByteOffset(label.range));
      const std::size_t end =
          std::max(line.getColumn(getByteOffset(label.range) + label.range.length), start + 1);
      underline.resize(std::max(underline.size(), end), ' ');
      underline.replace(start, end - start, end - start, '~');
      if (!label.text.empty())
        captions.emplace_back(start, escapeControlCharacters(label.text));
    }
    underline[line.getColumn(getByteOffset(labels[0].range))] = '^';
    std::ranges::sort(captions, std::greater());
    if (!captions.empty())
      underline += " " + captions[0].second;
    text_ += fmt::format("{}{}\n", kBlankGutter, style_.applyColor(TextColor::Help, underline));
    for (std::size_t i = 1; i < captions.size(); ++i)
      text_ += fmt::format("{}{:{}}{}\n", kBlankGutter, "", captions[i].first,
                           style_.applyColor(TextColor::Help, captions[i].second));
  }

  const SourceFiles& sources_;
  TextStyle style_;
  std::string text_;
};

} // namespace

std::string renderFinding(const Finding& finding, const SourceFiles& sources, TextStyle style) {
  return FindingPrinter(sources, style).print(finding);
}

} // namespace clsim

#include "simulator/report/text.hpp"

#include "core/text.hpp"
#include "simulator/report/glyphs.hpp"
#include "simulator/verdict/command_result.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>
#include <unistd.h>

namespace clsim {
namespace {

constexpr std::size_t kLineWidth = 100;
constexpr std::uint64_t kHeadValueCount = 64;
constexpr std::uint64_t kTailValueCount = 16;

std::string formatElement(const BufferView& buffer, std::uint64_t element) {
  const bool hasFields = !buffer.type->fields.empty();
  std::string text;
  for (std::size_t part = 0; part < buffer.parts.size(); ++part) {
    const ScalarValue number = buffer[element * buffer.parts.size() + part];
    const bool isHex = buffer.hexadecimal && !number.poison && !getScalarInfo(number.scalar).isFloat;
    text += part == 0 ? "" : ", ";
    if (hasFields)
      text += escapeControlCharacters(buffer.parts[part].path.substr(1)) + "=";
    text += isHex ? fmt::format("0x{:0{}x}", number.bits, 2 * getScalarInfo(number.scalar).bytes)
                  : formatNumber(number);
  }
  return hasFields || buffer.parts.size() > 1 ? "{" + text + "}" : text;
}

/// Renders `elements` in aligned rows, each starting with the index of its first element.
std::string renderRows(std::span<const std::string> elements, std::uint64_t first, std::size_t width,
                       std::size_t indexWidth) {
  const std::size_t columnCount =
      std::bit_floor(std::clamp<std::size_t>((kLineWidth - indexWidth - 4) / (width + 2), 1, 16));
  std::string text;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (i % columnCount == 0)
      text += fmt::format("  [{:>{}}]", first + i, indexWidth);
    text += fmt::format("  {:>{}}", elements[i], columnCount == 1 ? 1 : width);
    if ((i + 1) % columnCount == 0 || i + 1 == elements.size())
      text += '\n';
  }
  return text;
}

std::string formatNote(std::string_view text, TextStyle style) {
  return fmt::format("{} {}\n", style.applyColor(TextColor::Note, "note:"), escapeControlCharacters(text));
}

} // namespace

TextStyle TextStyle::detect(int descriptor) {
  const char* noColor = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return {isatty(descriptor) != 0 && (noColor == nullptr || *noColor == '\0') &&
          (terminal == nullptr || std::string_view(terminal) != "dumb")};
}

std::string TextStyle::applyColor(TextColor textColor, std::string_view text) const {
  constexpr std::array<std::string_view, 5> kCodes = {"1", "1;31", "1;35", "1;36", "1;32"};
  return useColor ? fmt::format("\x1B[{}m{}\x1B[0m", kCodes[static_cast<std::size_t>(textColor)], text)
                  : std::string(text);
}

std::string escapeControlCharacters(std::string_view text) {
  std::string escaped;
  const auto isPrintable = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; };
  while (!text.empty()) {
    const auto printableLength =
        static_cast<std::size_t>(std::ranges::find_if_not(text, isPrintable) - text.begin());
    escaped += text.substr(0, printableLength);
    text.remove_prefix(printableLength);
    const auto specialLength =
        static_cast<std::size_t>(std::ranges::find_if(text, isPrintable) - text.begin());
    const bool endsLine = text.starts_with("\r\n");
    for (const Glyph& glyph : decodeGlyphs(text.substr(0, endsLine ? 0 : specialLength)))
      escaped += glyph.displayText;
    text.remove_prefix(specialLength);
  }
  return escaped;
}

std::string renderBuffer(const BufferView& buffer, bool shouldTruncate) {
  const std::uint64_t count = buffer.elements();
  const std::uint64_t componentCount = std::bit_ceil(buffer.parts.size());
  const std::uint64_t headCount = std::max<std::uint64_t>(kHeadValueCount / componentCount, 1);
  const std::uint64_t tailCount = std::max<std::uint64_t>(kTailValueCount / componentCount, 1);
  const std::uint64_t omittedCount =
      shouldTruncate && count > 2 * headCount ? count - headCount - tailCount : 0;

  std::vector<std::string> elements;
  std::size_t width = 1;
  std::string line;
  for (std::uint64_t i = 0; i < count; i += i + 1 == headCount ? omittedCount + 1 : 1) {
    width = std::max(width, elements.emplace_back(formatElement(buffer, i)).size());
    if (line.size() <= kLineWidth)
      line += (i == 0 ? " " : ", ") + elements.back();
  }

  const std::string title =
      escapeControlCharacters(fmt::format("{}: {}[{}] =", buffer.name, buffer.type->name, count));
  if (omittedCount == 0 && title.size() + line.size() <= kLineWidth)
    return title + line + "\n";
  const std::size_t indexWidth = std::to_string(count - 1).size();
  if (omittedCount == 0)
    return title + "\n" + renderRows(elements, 0, width, indexWidth);
  return fmt::format("{}\n{}  ... {} more; --print {} shows them\n{}", title,
                     renderRows(std::span(elements).first(headCount), 0, width, indexWidth), omittedCount,
                     escapeControlCharacters(buffer.name),
                     renderRows(std::span(elements).last(tailCount), count - tailCount, width, indexWidth));
}

std::string renderDefaults(const ChosenDefaults& defaults, TextStyle style) {
  std::string text;
  if (!defaults.local.empty())
    text += formatNote(fmt::format("clsim chose --local {}; a driver may choose otherwise", defaults.local),
                       style);
  if (!defaults.arguments.empty())
    text += formatNote("clsim chose --arg " + join(defaults.arguments, " --arg "), style);
  return text;
}

std::string renderSummary(const CommandResult& result) {
  std::string text;
  for (const Severity severity : {Severity::Error, Severity::Warning}) {
    std::uint64_t findingCount = 0;
    std::uint64_t occurrenceCount = 0;
    for (const Finding& finding : result.findings) {
      findingCount += finding.severity == severity ? 1 : 0;
      occurrenceCount += finding.severity == severity ? finding.count : 0;
    }
    if (findingCount > 0)
      text += (text.empty() ? "" : ", ") + formatCount(findingCount, getName(severity));
    if (occurrenceCount > findingCount)
      text += fmt::format(" ({} occurrences)", occurrenceCount);
  }
  // "no findings" is printed without qualification only if everything was checked.
  const bool hasErrors = containsError(result.findings);
  if (!result.failure.empty() || (!hasErrors && !result.hasVerdict()))
    text = (result.failure.empty() ? "no verdict" : result.failure) + (text.empty() ? "" : "; " + text);
  else if (text.empty())
    text = "no findings";
  if (result.suppressedCount > 0)
    text += fmt::format(", {} suppressed", result.suppressedCount);
  if (result.baseline && !result.baseline->knownFindings.empty())
    text += fmt::format(", {} in the baseline", result.baseline->knownFindings.size());
  if (!hasErrors && result.failure.empty() && result.hasVerdict() && !result.gaps.empty())
    text += ", but not everything was checked";
  return text;
}

std::string renderGaps(const CommandResult& result, TextStyle style, std::string_view prefix) {
  std::string text;
  if (const std::vector<std::string> staleEntries = result.findStaleEntries(); !staleEntries.empty())
    text = std::string(prefix) +
           formatNote(
               fmt::format(
                   "{} of the baseline no longer {}; if the code is fixed, write the baseline again:\n  {}",
                   staleEntries.size() == 1 ? "1 entry" : fmt::format("{} entries", staleEntries.size()),
                   staleEntries.size() == 1 ? "matches" : "match", join(staleEntries, "\n  ")),
               style);
  for (const Gap& gap : result.gaps)
    text += fmt::format("{}{} {}\n", prefix, style.applyColor(TextColor::Warning, "gap:"),
                        escapeControlCharacters(trim(gap.message)));
  return text;
}

std::string joinSections(std::initializer_list<std::string_view> sections) {
  std::string text;
  for (const std::string_view lines : sections)
    if (!lines.empty())
      text.append(text.empty() ? "" : "\n").append(lines).append(lines.ends_with('\n') ? "" : "\n");
  return text;
}

std::string renderLaunch(const LaunchReport& report, bool shouldTruncate, TextStyle style) {
  std::string buffers;
  for (const BufferView& buffer : report.buffers)
    buffers += renderBuffer(buffer, shouldTruncate);
  if (buffers.find('?') != std::string::npos)
    buffers += formatNote("? is an unpredictable value, which came from memory that nothing wrote", style);
  return joinSections(
      {renderDefaults(report.defaults, style), escapeControlCharacters(report.result.printfOutput), buffers});
}

std::string renderText(const CommandResult& result, TextStyle style) {
  std::string text;
  for (const Effect effect : {Effect::ChangesResults, Effect::Unknown, Effect::NoneSeen})
    for (const Finding& finding : result.findings)
      if (finding.effect == effect)
        text += renderFinding(finding, result.sources, style) + "\n";
  return text + renderGaps(result, style) + renderSummary(result) + "\n";
}

} // namespace clsim

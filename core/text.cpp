#include "core/text.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace clsim {
namespace {

std::string_view consumeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

} // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kWhiteSpace);
  return first == std::string_view::npos ? text.substr(0, 0)
                                         : text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find_first_of(separators)) != std::string_view::npos;) {
    parts.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  parts.push_back(trim(text));
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string toLowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return lower;
}

std::vector<std::string_view> splitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty())
    lines.push_back(consumeLine(text));
  return lines;
}

std::optional<std::string_view> findSourceLine(const SourceFiles& sources, const SourceRange& range) {
  const auto file = sources.find(range.file);
  if (file == sources.end() || range.line == 0)
    return std::nullopt;
  std::string_view remainder = file->second;
  for (std::uint32_t line = 1; line < range.line && !remainder.empty(); ++line)
    consumeLine(remainder);
  return remainder.empty() ? std::nullopt : std::optional(consumeLine(remainder));
}

std::string_view getLineSuffix(const SourceFiles& sources, const SourceRange& range) {
  const std::string_view line = findSourceLine(sources, range).value_or("");
  return line.substr(std::min<std::size_t>(std::max(range.column, 1U) - 1, line.size()));
}

} // namespace clsim

#include "core/format.hpp"

#include <vector>

#include <fmt/ranges.h>

namespace clsim {

std::string formatCount(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string formatList(std::span<const std::string> items, std::size_t maxCount) {
  if (items.size() < 2)
    return items.empty() ? "" : items.front();
  const std::span head = items.first(std::min(items.size(), maxCount) - 1);
  return fmt::format("{} and {}", fmt::join(head, ", "),
                     items.size() > maxCount ? fmt::format("{} more", items.size() - head.size())
                                             : items.back());
}

std::string formatQuotedList(std::span<const std::string> names) {
  std::vector<std::string> quotedNames;
  for (const std::string& name : names)
    quotedNames.push_back("'" + name + "'");
  return formatList(quotedNames);
}

std::string formatLineList(const std::set<std::uint32_t>& lines) {
  constexpr std::size_t kMaxListedLines = 8;
  std::vector<std::string> numbers;
  for (const std::uint32_t line : lines)
    numbers.push_back(std::to_string(line));
  return (lines.size() == 1 ? "line " : "lines ") + formatList(numbers, kMaxListedLines);
}

std::string formatSize(const Size3& size, unsigned dimensions) {
  return fmt::to_string(fmt::join(std::span(size).first(dimensions), ","));
}

std::string formatCoordinates(const Size3& id, unsigned dimensions) {
  return dimensions == 1 ? std::to_string(id[0])
                         : fmt::format("({})", fmt::join(std::span(id).first(dimensions), ", "));
}

} // namespace clsim

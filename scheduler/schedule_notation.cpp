// Parses and formats the text form of a SchedulePrefix, which scheduler/schedule_prefix.hpp specifies.

#include "clsim/error.hpp"
#include "scheduler/schedule_prefix.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::uint32_t kLatestVersion = 2;
/// Longer segment lists are formatted as patterns.
constexpr std::size_t kMaxListedSegments = 1000;
/// Limits memory use, because a short pattern can expand to any number of segments.
constexpr std::uint64_t kMaxSegmentCount = 1U << 24U;

class PrefixParser {
public:
  explicit PrefixParser(std::string_view text) : text_(text) {}

  SchedulePrefix parsePrefix() {
    expectChar('v');
    version_ = parseNumber();
    if (version_ == 0 || version_ > kLatestVersion)
      throw InputError(
          fmt::format("the choices have format version {}, but this clsim supports versions 1 to {}",
                      version_, kLatestVersion));
    expectChar(':');
    if (!consumeIf(':')) {
      do
        prefix_.groupOrder.push_back(GroupId{parseNumber()});
      while (consumeIf(','));
      expectChar(':');
    }
    for (bool isFirst = true; !isAtEnd() && !prefix_.reorderings; isFirst = false)
      if (version_ > 1 && consumeIf(':')) {
        parseReorderings(prefix_.reorderings.emplace());
      } else {
        expectSeparator(isFirst);
        parseSegments();
      }
    return std::move(prefix_);
  }

private:
  void parseSegments() {
    const std::uint32_t group = parseNumber();
    if (version_ > 1 && !isAtEnd() && std::string_view("-+/").find(text_[offset_]) != std::string_view::npos)
      return parsePattern(group);
    const std::uint32_t warp = consumeIf('.') ? parseNumber() : 0;
    prefix_.segments.push_back(
        {{GroupId{group}, warp}, parseOptionalCount('x', ScheduleSegment::kUntilBlocked)});
  }

  void parsePattern(std::uint32_t firstGroup) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges;
    do {
      const std::uint32_t first = ranges.empty() ? firstGroup : parseNumber();
      ranges.emplace_back(first, consumeIf('-') ? parseNumber() : first);
      if (ranges.back().second < first)
        throwSyntaxError("an ascending range");
    } while (consumeIf('+'));
    std::vector<ScheduleSegment> pattern;
    expectChar('/');
    do
      pattern.push_back({{.index = parseNumber()}, parseOptionalCount('x', ScheduleSegment::kUntilBlocked)});
    while (consumeIf('/'));
    for (const auto& [first, last] : ranges) {
      if (prefix_.segments.size() + (std::uint64_t{last} - first + 1) * pattern.size() > kMaxSegmentCount)
        throw InputError(fmt::format("the choices expand to more than {} segments", kMaxSegmentCount));
      for (std::uint64_t group = first; group <= last; ++group)
        for (const ScheduleSegment& segment : pattern)
          prefix_.segments.push_back({{static_cast<GroupId>(group), segment.warp.index}, segment.stepCount});
    }
  }

  void parseReorderings(Reorderings& reorderings) {
    for (bool isFirst = true; !isAtEnd(); isFirst = false) {
      expectSeparator(isFirst);
      if (consumeIf('L'))
        reorderings.hoists.push_back({parseNumber(), parseNumberAfter('.'), parseOptionalCount('x', 1)});
      else
        reorderings.accesses.push_back(parseAccessReordering());
    }
  }

  AccessReordering parseAccessReordering() {
    AccessReordering result{{{GroupId{parseNumber()}, parseNumberAfter('.')}, parseNumberAfter('@')}};
    if (consumeIf('='))
      result.forcedReadValue = consumeIf('u') ? ShadowedValue{.isDefined = false}
                                              : ShadowedValue{parseDigits<Word>(16, "hexadecimal bits")};
    result.writeDelay = parseOptionalCount('+', 0);
    if (!result.forcedReadValue && result.writeDelay == 0)
      throwSyntaxError("'=' or '+'");
    return result;
  }

  template <class Integer>
  Integer parseDigits(int base, const char* expected) {
    Integer value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + offset_, text_.data() + text_.size(), value, base);
    if (error != std::errc{})
      throwSyntaxError(expected);
    offset_ = end - text_.data();
    return value;
  }

  std::uint32_t parseNumber() { return parseDigits<std::uint32_t>(10, "a 32-bit number"); }

  std::uint32_t parseNumberAfter(char delimiter) {
    expectChar(delimiter);
    return parseNumber();
  }

  std::uint32_t parseOptionalCount(char delimiter, std::uint32_t defaultCount) {
    if (!consumeIf(delimiter))
      return defaultCount;
    const std::uint32_t count = parseNumber();
    if (count == 0)
      throwSyntaxError("a count above 0");
    return count;
  }

  [[nodiscard]] bool isAtEnd() const { return offset_ == text_.size(); }

  bool consumeIf(char expected) {
    const bool isMatch = !isAtEnd() && text_[offset_] == expected;
    offset_ += isMatch ? 1 : 0;
    return isMatch;
  }

  void expectChar(char expected) {
    if (!consumeIf(expected))
      throwSyntaxError({'\'', expected, '\''});
  }

  void expectSeparator(bool isFirst) {
    if (!isFirst)
      expectChar(',');
  }

  [[noreturn]] void throwSyntaxError(const std::string& expected) const {
    throw InputError(
        fmt::format("invalid choices: expected {} at character {}; a valid example is 'v1:2,0:2x3,0.1'",
                    expected, offset_ + 1));
  }

  std::string_view text_;
  std::size_t offset_ = 0;
  std::uint32_t version_ = 0;
  SchedulePrefix prefix_;
};

std::uint32_t toInteger(GroupId group) {
  return static_cast<std::uint32_t>(group);
}

void appendToList(std::string& list, const std::string& item) {
  list += list.empty() ? item : "," + item;
}

std::string formatStepCount(const ScheduleSegment& segment) {
  return segment.stepCount == ScheduleSegment::kUntilBlocked ? "" : fmt::format("x{}", segment.stepCount);
}

std::string formatSegments(std::span<const ScheduleSegment> segments) {
  std::string list;
  for (const ScheduleSegment& segment : segments)
    appendToList(list, std::to_string(toInteger(segment.warp.group)) +
                           (segment.warp.index != 0 ? fmt::format(".{}", segment.warp.index) : "") +
                           formatStepCount(segment));
  return list;
}

/// Returns the leading `segments` that belong to one work-group.
std::span<const ScheduleSegment> getFirstGroupSegments(std::span<const ScheduleSegment> segments) {
  return {segments.begin(), std::ranges::find_if(segments, [&](const ScheduleSegment& segment) {
            return segment.warp.group != segments.front().warp.group;
          })};
}

std::string formatRanges(std::span<const std::uint32_t> groups) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < groups.size(); first = ++last) {
    while (last + 1 < groups.size() && groups[last + 1] == std::uint64_t{groups[last]} + 1)
      ++last;
    text += fmt::format("{}{}", first > 0 ? "+" : "", groups[first]);
    if (last > first)
      text += fmt::format("-{}", groups[last]);
  }
  return text;
}

std::string formatPatterns(std::span<const ScheduleSegment> segments) {
  const auto isSamePattern = [](const ScheduleSegment& a, const ScheduleSegment& b) {
    return a.warp.index == b.warp.index && a.stepCount == b.stepCount;
  };
  std::string list;
  while (!segments.empty()) {
    const std::span<const ScheduleSegment> pattern = getFirstGroupSegments(segments);
    std::vector<std::uint32_t> groups;
    for (; std::ranges::equal(getFirstGroupSegments(segments), pattern, isSamePattern);
         segments = segments.subspan(pattern.size()))
      groups.push_back(toInteger(segments.front().warp.group));
    appendToList(list, formatRanges(groups));
    for (const ScheduleSegment& segment : pattern)
      list += fmt::format("/{}{}", segment.warp.index, formatStepCount(segment));
  }
  return list;
}

std::string formatReorderings(const Reorderings& reorderings) {
  std::string list;
  for (const Hoist& hoist : reorderings.hoists)
    appendToList(list, fmt::format("L{}.{}{}", hoist.line, hoist.column,
                                   hoist.storeCount > 1 ? fmt::format("x{}", hoist.storeCount) : ""));
  for (const AccessReordering& reordered : reorderings.accesses) {
    appendToList(list, fmt::format("{}.{}@{}", toInteger(reordered.access.item.group),
                                   reordered.access.item.local, reordered.access.ordinal));
    if (reordered.forcedReadValue)
      list +=
          reordered.forcedReadValue->isDefined ? fmt::format("={:x}", reordered.forcedReadValue->bits) : "=u";
    if (reordered.writeDelay != 0)
      list += fmt::format("+{}", reordered.writeDelay);
  }
  return list;
}

} // namespace

std::string formatSchedulePrefix(const SchedulePrefix& prefix) {
  std::string groupOrder;
  for (const GroupId group : prefix.groupOrder)
    appendToList(groupOrder, std::to_string(toInteger(group)));
  const bool isLong = prefix.segments.size() > kMaxListedSegments;
  return fmt::format("v{}:{}:{}{}", isLong || prefix.reorderings ? 2 : 1, groupOrder,
                     isLong ? formatPatterns(prefix.segments) : formatSegments(prefix.segments),
                     prefix.reorderings ? ":" + formatReorderings(*prefix.reorderings) : "");
}

SchedulePrefix parseSchedulePrefix(std::string_view text) {
  SchedulePrefix prefix = PrefixParser(text).parsePrefix();
  std::vector<GroupId> sorted = prefix.groupOrder;
  std::ranges::sort(sorted);
  if (const auto duplicate = std::ranges::adjacent_find(sorted); duplicate != sorted.end())
    throw InputError(fmt::format("the choices start group {} twice", toInteger(*duplicate)));
  if (prefix.reorderings) {
    std::vector<AccessReordering>& reordered = prefix.reorderings->accesses;
    std::ranges::sort(reordered, {}, &AccessReordering::access);
    if (std::ranges::adjacent_find(reordered, {}, &AccessReordering::access) != reordered.end())
      throw InputError("the choices reorder one access twice");
  }
  return prefix;
}

} // namespace clsim

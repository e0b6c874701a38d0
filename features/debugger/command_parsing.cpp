#include "features/debugger/command_parsing.hpp"

#include "features/debugger/views.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

/// Removes `keyword` and the text after it from `text`, and returns that text. The keyword must be followed
/// by one of `delimiters`.
std::optional<std::string_view> extractClause(std::string_view& text, std::string_view keyword,
                                              std::string_view delimiters) {
  for (std::size_t position = text.find(keyword); position != std::string_view::npos;
       position = text.find(keyword, position + 1)) {
    const std::string_view suffix = text.substr(position + keyword.size());
    if ((position == 0 || text[position - 1] == ' ' || text[position - 1] == '\t') &&
        (suffix.empty() || delimiters.find(suffix[0]) != std::string_view::npos)) {
      text = trim(text.substr(0, position));
      return trim(suffix);
    }
  }
  return std::nullopt;
}

/// Removes the `item` and `if` clauses from `text`, and returns a breakpoint that has them.
Breakpoint extractClauses(const Recording& recording, std::string_view& text) {
  Breakpoint breakpoint;
  if (const auto condition = extractClause(text, "if", " \t(")) {
    breakpoint.condition = parseExpression(*condition);
    breakpoint.description = fmt::format(" if {}", *condition);
  }
  // The watched expression may itself be named `item`, so the clause must continue with a digit.
  std::string_view prefix = text;
  if (const auto item = extractClause(prefix, "item", " \t");
      item && item->find_first_of("0123456789") == 0) {
    text = prefix;
    breakpoint.onlyItem = parseItem(recording.getRange(), *item);
    breakpoint.description =
        " for " + formatItemName(recording.getRange(), *breakpoint.onlyItem) + breakpoint.description;
  }
  return breakpoint;
}

std::string findSourceFile(const Recording& recording, std::string_view name) {
  std::vector<std::string> files;
  for (const auto& [file, text] : recording.getSources()) {
    if (file == name || file.ends_with(fmt::format("/{}", name)))
      return file;
    files.push_back(file);
  }
  throw InputError(
      fmt::format("the program has no file {}; {}", quote(name), suggestAlternatives(name, files)));
}

bool isFunctionName(std::string_view text) {
  return text.find(':') == std::string_view::npos && text.find_first_of("-0123456789") != 0;
}

} // namespace

ItemId parseItem(const NDRange& range, std::string_view text) {
  const std::vector<std::string_view> coordinates = split(text, ",");
  if (coordinates.size() != range.dimensions)
    throw InputError(
        fmt::format("name a work-item by its global id, such as {}", formatId(range, range.offset)));
  Size3 id{};
  std::uint64_t group = 0;
  for (unsigned d = range.dimensions; d-- > 0;) {
    id[d] = withErrorContext("global id",
                             [&] {
                               return parseCount(coordinates[d], range.offset[d],
                                                 range.offset[d] + range.global[d] - 1);
                             }) -
            range.offset[d];
    group = group * range.getGroupCounts()[d] + id[d] / range.local[d];
  }
  ItemId item{static_cast<GroupId>(group)};
  for (unsigned d = range.dimensions; d-- > 0;)
    item.local = item.local * range.getGroupSize(item.group)[d] + id[d] % range.local[d];
  return item;
}

SourceRange parseLine(const Recording& recording, std::string_view text, const SourceRange& current) {
  if (text.empty())
    return current;
  if (!isFunctionName(text)) {
    const std::size_t colon = text.rfind(':');
    const bool hasFile = colon != std::string_view::npos;
    return {hasFile ? findSourceFile(recording, text.substr(0, colon)) : current.file,
            static_cast<std::uint32_t>(parseCount(text.substr(hasFile ? colon + 1 : 0), 1, INT32_MAX))};
  }
  if (const std::set<SiteId> sites = findFunctionEntrySites(recording, text); !sites.empty())
    return recording.getKernel().sites[*sites.begin()].getLocation();
  std::set<std::string> names;
  for (const Site& site : recording.getKernel().sites)
    names.insert(site.stack.front().function);
  throw InputError(fmt::format("this kernel calls no function {}; {}", quote(text),
                               suggestAlternatives(text, std::vector(names.begin(), names.end()))));
}

Breakpoint parseBreakpoint(const Recording& recording, std::string_view text, const SourceRange& current) {
  Breakpoint breakpoint = extractClauses(recording, text);
  SourceRange location = parseLine(recording, text, current);
  breakpoint.lineSites = !text.empty() && isFunctionName(text)
                             ? findFunctionEntrySites(recording, text)
                             : findLineSites(recording, location.file, location.line);
  if (breakpoint.lineSites.empty())
    throw InputError(
        fmt::format("this kernel has no code on or after line {} of {}", location.line, location.file));
  breakpoint.description = fmt::format("{}:{}{}", location.file, location.line, breakpoint.description);
  return breakpoint;
}

Breakpoint parseWatchpoint(const Recording& recording, std::string_view text, const FrameContext& context) {
  const ObjectTable& objects = recording.getObjects();
  const NDRange& range = recording.getRange();
  Breakpoint breakpoint = extractClauses(recording, text);
  breakpoint.extent = evaluateExtent(recording, context, parseExpression(text));
  breakpoint.watchedLocation = objects.locate(context.item, breakpoint.extent);
  const AddressSpace space = objects[breakpoint.extent.object].space;
  const std::string owner =
      space == AddressSpace::Private ? " of " + formatItemName(range, context.item)
      : space == AddressSpace::Local
          ? " of group " + formatId(range, range.getGroupCoordinates(context.item.group))
          : "";
  breakpoint.description = objects.formatName(breakpoint.extent) + owner + breakpoint.description;
  return breakpoint;
}

} // namespace clsim::debugger

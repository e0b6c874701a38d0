#include "features/debugger/views.hpp"

#include "core/access.hpp"
#include "core/format.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <ranges>

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

using Kind = Event::Kind;

/// Returns one line for each range of consecutive work-items of `group` for which `describe` returns the same
/// text.
std::string renderItemRanges(const Recording& recording, const FrameContext& context, GroupId group,
                             const std::function<std::string(ItemId)>& describe) {
  const NDRange& range = recording.getRange();
  const auto size = static_cast<std::uint32_t>(getVolume(range.getGroupSize(group)));
  std::vector<std::string> texts(size);
  for (std::uint32_t local = 0; local < size; ++local)
    texts[local] = describe({group, local});
  std::string output;
  for (std::uint32_t first = 0, last = 0; first < size; first = ++last) {
    while (last + 1 < size && texts[last + 1] == texts[first])
      ++last;
    const bool isCurrent =
        context.item.group == group && first <= context.item.local && context.item.local <= last;
    const std::string rangeEnd =
        first == last ? "" : " to " + formatId(range, range.getGlobalId({group, last}));
    output += fmt::format("{} work-item{} {}{}: {}\n", isCurrent ? '*' : ' ', first == last ? "" : "s",
                          formatId(range, range.getGlobalId({group, first})), rangeEnd, texts[first]);
  }
  return output;
}

/// Describes the last non-private location that a polling work-item read, and the value that it observed.
std::string describePolledValue(const Recording& recording, std::span<const EventIndex> events) {
  const ObjectTable& objects = recording.getObjects();
  for (const EventIndex eventIndex : std::views::reverse(events))
    if (const Event& event = recording[eventIndex];
        event.kind == Kind::Read && objects[event.extent.object].space != AddressSpace::Private)
      return fmt::format(
          ", where it last read {} = {}", objects.formatName(event.extent),
          objects.formatValue(*objects.getType(event.extent), recording.makeAccessReader(eventIndex)));
  return "";
}

std::vector<std::string> formatVariables(const Recording& recording, const FrameContext& context,
                                         bool selectParameters) {
  const ObjectTable& objects = recording.getObjects();
  std::vector<std::string> entries;
  std::vector<const Symbols::Variable*> variables = getVisibleVariables(recording, context);
  std::ranges::sort(variables, {},
                    [](const auto* variable) { return std::tie(variable->declaration, variable->name); });
  for (const Symbols::Variable* variable : variables)
    if (variable->isParameter == selectParameters) {
      const MemoryLocation location = objects.locate(context.item, {variable->object});
      entries.push_back(
          variable->name + " = " +
          objects.formatValue(*variable->type, recording.makeMemoryReader(location, context.eventIndex)));
    }
  return entries;
}

} // namespace

std::string formatId(const NDRange& range, const Size3& id) {
  return formatSize(id, range.dimensions);
}

std::string formatItemName(const NDRange& range, ItemId item) {
  return item.local == kAsyncCopyItem
             ? "an asynchronous copy of group " + formatId(range, range.getGroupCoordinates(item.group))
             : "work-item " + formatId(range, range.getGlobalId(item));
}

std::string formatLineReference(const Recording& recording, const SourceRange& location) {
  return location.file == recording.getKernel().signature.declaration.file
             ? fmt::format("line {}", location.line)
             : fmt::format("{}:{}", location.file, location.line);
}

CallStack getCallStack(const Recording& recording, const FrameContext& context) {
  const std::optional<EventIndex> line = recording.findLineEvent(context.item, context.eventIndex);
  return line ? recording.getSite(*line).stack : CallStack{};
}

std::string describeItemState(const Recording& recording, EventIndex eventIndex, ItemId item) {
  if (!recording.getFilter().includesGroup(item.group))
    return std::string(kNotRecorded);
  std::span<const EventIndex> events = recording.getItemEvents(item, eventIndex);
  while (!events.empty() && recording[events.back()].kind == Kind::Violation)
    events = events.first(events.size() - 1);
  const std::optional<EventIndex> line = recording.findLineEvent(item, eventIndex);
  if (!line || events.empty())
    return std::string(kNotStarted);
  const Site& site = recording.getSite(events.back());
  switch (recording[events.back()].kind) {
  case Kind::End:
    return std::string(kEnded);
  case Kind::Arrive:
    return fmt::format("waiting at {} on {}", quote(site.name),
                       formatLineReference(recording, site.getLocation()));
  case Kind::Release:
    return fmt::format("released from {} on {}", quote(site.name),
                       formatLineReference(recording, site.getLocation()));
  case Kind::Poll:
    return "polling in the loop on " + formatLineReference(recording, site.getLocation()) +
           describePolledValue(recording, events);
  default:
    return "on " + formatLineReference(recording, recording.getSite(*line).getLocation());
  }
}

std::string renderSourceLines(const Recording& recording, const std::string& file, std::uint32_t first,
                              std::uint32_t last, std::uint32_t markedLine) {
  const auto source = recording.getSources().find(file);
  if (source == recording.getSources().end())
    return "";
  const std::vector<std::string_view> lines = splitLines(source->second);
  std::string output;
  for (std::size_t line = std::max(first, 1U); line <= std::min<std::size_t>(last, lines.size()); ++line) {
    const std::string_view code = lines[line - 1];
    output +=
        fmt::format("{}{:>4} |{}{}\n", line == markedLine ? '>' : ' ', line, code.empty() ? "" : " ", code);
  }
  return output;
}

std::string renderFrame(const Recording& recording, const FrameContext& context) {
  const StackFrame frame = getCallStack(recording, context).at(context.frame);
  return fmt::format("#{}  {} ({}) at {}:{}\n", context.frame, frame.function,
                     join(formatVariables(recording, context, true), ", "), frame.where.file,
                     frame.where.line);
}

std::string renderVariables(const Recording& recording, const FrameContext& context, bool selectParameters) {
  const std::vector<std::string> entries = formatVariables(recording, context, selectParameters);
  return (entries.empty() ? selectParameters ? "No arguments." : "No locals." : join(entries, "\n")) + "\n";
}

std::string renderItems(const Recording& recording, const FrameContext& context) {
  const NDRange& range = recording.getRange();
  std::string output;
  std::map<std::string, std::uint64_t> idleGroupCounts;
  for (std::uint64_t index = 0; index < range.getGroupCount(); ++index) {
    const auto group = static_cast<GroupId>(index);
    const auto describe = [&](ItemId item) { return describeItemState(recording, context.eventIndex, item); };
    const std::string first = describe({group});
    bool isIdle =
        group != context.item.group && (first == kEnded || first == kNotStarted || first == kNotRecorded);
    for (std::uint32_t local = 1; isIdle && local < getVolume(range.getGroupSize(group)); ++local)
      isIdle = describe({group, local}) == first;
    if (isIdle)
      ++idleGroupCounts[first];
    else
      output += fmt::format("group {}\n{}", formatId(range, range.getGroupCoordinates(group)),
                            renderItemRanges(recording, context, group, describe));
  }
  for (const auto& [itemState, count] : idleGroupCounts)
    output += fmt::format("{}: {}\n", formatCount(count, "other group"), itemState);
  return output;
}

std::string renderGroupValues(const Recording& recording, const FrameContext& context,
                              const Expression& expression, bool hexadecimal) {
  const CallStack stack = getCallStack(recording, context);
  const std::string function = stack.empty() ? "" : stack[context.frame].function;
  return renderItemRanges(recording, context, context.item.group, [&](ItemId item) {
    // Another work-item may be inside a callee of this function, so select its frame by function name.
    FrameContext itemContext{context.eventIndex, item};
    const CallStack frames = getCallStack(recording, itemContext);
    if (const auto matchingFrame = std::ranges::find(frames, function, &StackFrame::function);
        matchingFrame != frames.end())
      itemContext.frame = matchingFrame - frames.begin();
    try {
      return evaluateToText(recording, itemContext, expression, hexadecimal);
    } catch (const InputError& error) {
      return fmt::format("<{}>", error.what());
    }
  });
}

} // namespace clsim::debugger

#include "features/debugger/stops.hpp"

#include "features/debugger/views.hpp"
#include "simulator/verdict/command_result.hpp"

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

/// Describes the access at `eventIndex`, restricted to the bytes that overlap `watched`.
std::string renderWatchedAccess(const Recording& recording, const Breakpoint& watchpoint,
                                const MemoryLocation& watched, EventIndex eventIndex) {
  const ObjectTable& objects = recording.getObjects();
  const MemoryLocation accessed = recording.getLocation(eventIndex);
  MemoryLocation overlap = watched;
  overlap.offset = std::max(watched.offset, accessed.offset);
  overlap.size = std::min(watched.offset + watched.size, accessed.offset + accessed.size) - overlap.offset;
  const Extent extent{watchpoint.extent.object,
                      static_cast<std::uint32_t>(watchpoint.extent.offset + overlap.offset - watched.offset),
                      static_cast<std::uint32_t>(overlap.size)};
  const TypeRef type = objects.getType(extent);
  const std::string value = objects.formatValue(*type, [&](std::uint64_t offset, Scalar scalar) {
    return recording.makeAccessReader(eventIndex)(overlap.offset - accessed.offset + offset, scalar);
  });
  const std::string itemName = formatItemName(recording.getRange(), recording[eventIndex].item);
  if (recording[eventIndex].kind == Event::Kind::Read)
    return fmt::format("{} reads {} = {}\n", itemName, objects.formatName(extent), value);
  // There is no state before the first event.
  const std::string oldValue =
      eventIndex == 0
          ? ""
          : ", which was " + objects.formatValue(*type, recording.makeMemoryReader(overlap, eventIndex - 1));
  return fmt::format("{} writes {} = {}{}\n", itemName, objects.formatName(extent), value, oldValue);
}

bool isInSameCall(const Recording& recording, const FrameContext& previous, const FrameContext& context) {
  const std::optional<EventIndex> previousLineEvent =
      recording.findLineEvent(previous.item, previous.eventIndex);
  return previous.item == context.item && previousLineEvent &&
         recording[context.eventIndex].kind == Event::Kind::Line &&
         recording.getFrames(*previousLineEvent).front().functionScope ==
             recording.getFrames(context.eventIndex).front().functionScope;
}

} // namespace

std::string renderPosition(const Recording& recording, const FrameContext& context) {
  const NDRange& range = recording.getRange();
  const std::string itemName = fmt::format("{} (group {}, local id {})", formatItemName(range, context.item),
                                           formatId(range, range.getGroupCoordinates(context.item.group)),
                                           formatId(range, range.getLocalId(context.item)));
  const std::string itemState = describeItemState(recording, context.eventIndex, context.item);
  const CallStack stack = getCallStack(recording, context);
  if (stack.empty() || itemState == kEnded)
    return escapeControlCharacters(fmt::format("{}: {}\n", itemName, itemState));
  const SourceRange& location = stack.front().where;
  return escapeControlCharacters(
      fmt::format("{} in {}, {}\n{}", itemName, stack.front().function, itemState,
                  renderSourceLines(recording, location.file, location.line, location.line)));
}

std::string renderStop(const Recording& recording, const Navigator& navigator, const FrameContext& previous,
                       const Stop& stop, TextStyle style) {
  if (stop.reachedEnd)
    return stop.context.eventIndex == recording.getLastIndex()
               ? escapeControlCharacters(recording.getResult().printfOutput) + renderOutcome(recording)
               : "This is the start of the run.\n" + renderPosition(recording, stop.context);
  if (!stop.isTriggered() && isInSameCall(recording, previous, stop.context)) {
    const SourceRange& location = recording.getSite(stop.context.eventIndex).getLocation();
    return escapeControlCharacters(renderSourceLines(recording, location.file, location.line, location.line));
  }
  std::string output;
  for (const unsigned number : stop.breakpointNumbers) {
    const Breakpoint& breakpoint = navigator.breakpoints.at(number);
    output += breakpoint.watchedLocation
                  ? fmt::format("Watchpoint {}: {}", number,
                                renderWatchedAccess(recording, breakpoint, *breakpoint.watchedLocation,
                                                    stop.context.eventIndex))
                  : renderBreakpoint(number, breakpoint);
  }
  if (!stop.conditionError.empty())
    output += fmt::format("The condition cannot be evaluated: {}\n", stop.conditionError);
  output = escapeControlCharacters(output);
  for (const std::size_t index : stop.findingIndices) {
    Finding headline = recording.getResult().findings[index];
    headline.notes.clear();
    output +=
        fmt::format("Finding {}:\n{}", index + 1, renderFinding(headline, recording.getSources(), style));
  }
  return output + renderPosition(recording, stop.context);
}

std::string renderBreakpoint(unsigned number, const Breakpoint& breakpoint) {
  const char* accesses = !breakpoint.watchedLocation ? ""
                         : !breakpoint.onRead        ? "writes to "
                         : breakpoint.onWrite        ? "accesses to "
                                                     : "reads of ";
  return fmt::format("{} {}: {}{}\n", breakpoint.watchedLocation ? "Watchpoint" : "Breakpoint", number,
                     accesses, breakpoint.description);
}

std::string renderOutcome(const Recording& recording) {
  const RunResult& result = recording.getResult();
  const char* status = recording.isTruncated()
                           ? "The recording is full, and ends before the run does. Up to there"
                       : result.status == RunStatus::Deadlock  ? "The run ends in a deadlock"
                       : result.status == RunStatus::StepLimit ? "The run ends at the step limit"
                                                               : "The run completes";
  CommandResult verdict{.findings = result.findings, .suppressedCount = result.suppressedCount};
  verdict.addLaunchStatus({}, result.status);
  return fmt::format("{}: {}\n{}", status, renderSummary(verdict),
                     recording.isTruncated() ? "To see further, record fewer work-groups with --group.\n"
                                             : "");
}

} // namespace clsim::debugger

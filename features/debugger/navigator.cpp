#include "features/debugger/navigator.hpp"

#include "clsim/error.hpp"
#include "core/access.hpp"

#include <algorithm>

namespace clsim::debugger {
namespace {

using Kind = Event::Kind;

bool isLineSite(const Site& site) {
  return site.is<op::Trace>() && site.as<op::Trace>().kind == TraceKind::Line;
}

/// An asynchronous copy has no variables, so the first work-item of its group provides the context.
ItemId getContextItem(ItemId item) {
  return item.local == kAsyncCopyItem ? ItemId{item.group} : item;
}

bool matchesParticipant(const Recording& recording, EventIndex eventIndex, const Participant& participant) {
  return recording[eventIndex].item == participant.item &&
         recording.getSite(eventIndex).stack == participant.stack;
}

/// Returns whether the access just before `violationIndex` is racy and overlaps an earlier access by `other`.
bool hasRaceWith(const Recording& recording, EventIndex violationIndex, const Participant& other) {
  if (violationIndex == 0 || !recording[violationIndex - 1].isRacy)
    return false;
  const MemoryLocation location = recording.getLocation(violationIndex - 1);
  return std::ranges::any_of(recording.getItemEvents(other.item, violationIndex), [&](EventIndex earlier) {
    return (recording[earlier].kind == Kind::Read || recording[earlier].kind == Kind::Write) &&
           matchesParticipant(recording, earlier, other) && recording.getLocation(earlier).overlaps(location);
  });
}

bool isOnFindingLine(const Recording& recording, EventIndex eventIndex, const Finding& finding) {
  return hasLocationOnLine(finding, recording.getSite(eventIndex).getLocation());
}

bool isFindingExample(const Recording& recording, EventIndex violationIndex, const Finding& finding) {
  const std::vector<Participant>& participants = finding.participants;
  if (finding.kind == FindingKind::DataRace && participants.size() == 2)
    return (matchesParticipant(recording, violationIndex, participants[0]) &&
            hasRaceWith(recording, violationIndex, participants[1])) ||
           (matchesParticipant(recording, violationIndex, participants[1]) &&
            hasRaceWith(recording, violationIndex, participants[0]));
  if (finding.kind == FindingKind::BarrierDivergence && !participants.empty())
    return recording[violationIndex].item.group == participants.front().item.group &&
           isOnFindingLine(recording, violationIndex, finding);
  return !participants.empty() && matchesParticipant(recording, violationIndex, participants.front());
}

} // namespace

std::set<SiteId> findLineSites(const Recording& recording, const std::string& file, std::uint32_t& line) {
  std::map<std::uint32_t, std::set<SiteId>> sitesByLine;
  for (const Site& site : recording.getKernel().sites)
    if (isLineSite(site) && site.getLocation().file == file)
      sitesByLine[site.getLocation().line].insert(site.id);
  const auto found = sitesByLine.lower_bound(line);
  if (found == sitesByLine.end())
    return {};
  line = found->first;
  return found->second;
}

std::set<SiteId> findFunctionEntrySites(const Recording& recording, std::string_view function) {
  std::set<ScopeId> calls;
  std::set<SiteId> sites;
  for (const Site& site : recording.getKernel().sites)
    if (isLineSite(site) && site.stack.front().function == function &&
        calls.insert(recording.getSymbols().tracePoints.at(site.id).frames.front().functionScope).second)
      sites.insert(site.id);
  return sites;
}

FrameContext findFindingContext(const Recording& recording, const Finding& finding) {
  std::optional<FrameContext> first;
  for (EventIndex eventIndex = 0; eventIndex <= recording.getLastIndex(); ++eventIndex) {
    const Event& event = recording[eventIndex];
    if (event.kind != Kind::Violation || event.findingKind != finding.kind)
      continue;
    if (isFindingExample(recording, eventIndex, finding))
      return {eventIndex, finding.kind == FindingKind::BarrierDivergence ? finding.participants.front().item
                                                                         : getContextItem(event.item)};
    if (!first && isOnFindingLine(recording, eventIndex, finding))
      first = {eventIndex, getContextItem(event.item)};
  }
  return first.value_or(
      FrameContext{recording.getLastIndex(),
                   getContextItem(finding.participants.empty() ? recording[recording.getLastIndex()].item
                                                               : finding.participants[0].item)});
}

Navigator::Navigator(const Recording& recording) : recording_(recording) {
  while (recording[startContext_.eventIndex].kind != Kind::Line)
    ++startContext_.eventIndex;
  startContext_.item = recording[startContext_.eventIndex].item;
  for (const Finding& finding : recording.getResult().findings)
    findingContexts_.push_back(findFindingContext(recording, finding));
}

bool Navigator::matchesEvent(const Breakpoint& breakpoint, EventIndex eventIndex) const {
  const Event& event = recording_[eventIndex];
  if (breakpoint.onlyItem && *breakpoint.onlyItem != event.item)
    return false;
  if (!breakpoint.watchedLocation)
    return event.kind == Kind::Line && !event.isReturnFromCall && breakpoint.lineSites.contains(event.site);
  return ((event.kind == Kind::Read && breakpoint.onRead) ||
          (event.kind == Kind::Write && breakpoint.onWrite)) &&
         breakpoint.watchedLocation->overlaps(recording_.getLocation(eventIndex));
}

Stop Navigator::checkStopConditions(EventIndex eventIndex, std::optional<ItemId> steppingItem) const {
  Stop stop{.context = {eventIndex, getContextItem(recording_[eventIndex].item)}};
  for (const auto& [number, breakpoint] : breakpoints) {
    if (!matchesEvent(breakpoint, eventIndex) ||
        (!breakpoint.watchedLocation && steppingItem && *steppingItem != stop.context.item))
      continue;
    try {
      if (breakpoint.condition && !evaluateCondition(recording_, stop.context, *breakpoint.condition))
        continue;
    } catch (const InputError& error) {
      stop.conditionError = error.what();
    }
    stop.breakpointNumbers.push_back(number);
  }
  for (std::size_t i = 0; stopsAtFindings && i < findingContexts_.size(); ++i)
    if (findingContexts_[i].eventIndex == eventIndex) {
      stop.context = findingContexts_[i];
      stop.findingIndices.push_back(i);
    }
  return stop;
}

/// Returns whether the event at `eventIndex` ends the step. `startLineEvent` is the line on which the step
/// began.
bool Navigator::completesStep(const FrameContext& context, std::optional<EventIndex> startLineEvent,
                              StepKind stepKind, Direction direction, EventIndex eventIndex) const {
  const Event& event = recording_[eventIndex];
  if (stepKind == StepKind::Continue || event.item != context.item ||
      (event.kind != Kind::Line && event.kind != Kind::End))
    return false;
  if (event.kind == Kind::End)
    return direction == Direction::Forward;
  if (!startLineEvent || stepKind == StepKind::Step)
    return true;
  const std::vector<Symbols::Frame>& frames = recording_.getFrames(*startLineEvent);
  const auto depth = static_cast<std::size_t>(
      std::ranges::find(frames, recording_.getFrames(eventIndex).front().functionScope,
                        &Symbols::Frame::functionScope) -
      frames.begin());
  if (depth == frames.size() || depth < context.frame)
    return false;
  return depth > context.frame || (stepKind == StepKind::Next && !event.isReturnFromCall);
}

Stop Navigator::findNextStop(const FrameContext& context, StepKind stepKind, Direction direction) const {
  const bool forward = direction == Direction::Forward;
  const std::optional<ItemId> steppingItem =
      stepKind != StepKind::Continue ? std::optional(context.item) : std::nullopt;
  const std::optional<EventIndex> startLineEvent = recording_.findLineEvent(context.item, context.eventIndex);
  // With `--group`, findings in other groups can precede the first recorded line.
  EventIndex endIndex = forward ? recording_.getLastIndex() : startContext_.eventIndex;
  for (const FrameContext& finding : findingContexts_)
    endIndex = forward ? endIndex : std::min(endIndex, finding.eventIndex);
  for (EventIndex eventIndex = context.eventIndex; forward ? eventIndex < endIndex : eventIndex > endIndex;) {
    eventIndex = forward ? eventIndex + 1 : eventIndex - 1;
    if (Stop stop = checkStopConditions(eventIndex, steppingItem);
        stop.isTriggered() || completesStep(context, startLineEvent, stepKind, direction, eventIndex))
      return stop;
  }
  return {.context = forward ? FrameContext{endIndex, context.item} : startContext_, .reachedEnd = true};
}

Stop Navigator::findFirstStop() const {
  const Stop stop = checkStopConditions(0, std::nullopt);
  return stop.isTriggered() ? stop
                            : findNextStop({0, startContext_.item}, StepKind::Continue, Direction::Forward);
}

} // namespace clsim::debugger

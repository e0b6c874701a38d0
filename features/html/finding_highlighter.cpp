#include "features/html/finding_highlighter.hpp"

#include <algorithm>
#include <ranges>

namespace clsim {
namespace {

using Kind = TraceEvent::Kind;

constexpr std::size_t kMaxCandidateCount = 64;

bool isByParticipant(const Participant& participant, const TraceEvent& event) {
  // A finding attributes an asynchronous copy to the first work-item of its group.
  return event.item == participant.item ||
         (event.item == ItemId{participant.item.group, kAsyncCopyItem} && participant.item.local == 0);
}

/// Also compares the action, because the read and the write of `x += 1` have the same source location.
bool matchesParticipant(const Participant& participant, const TraceEvent& event) {
  if (!isByParticipant(participant, event) || event.kind == Kind::Violation)
    return false;
  if (participant.action == "return")
    return event.kind == Kind::End;
  const bool isOtherAction =
      (participant.action == "read" && event.kind != Kind::Read && event.kind != Kind::Atomic) ||
      (participant.action == "write" && !event.writes);
  return !isOtherAction && event.site != nullptr && event.site->stack == participant.stack;
}

/// Keeps the first kMaxCandidateCount - 1 candidates, and the most recent one.
void addCandidate(std::vector<ObservedEvent>& candidates, ObservedEvent candidate) {
  candidates.resize(std::min(candidates.size(), kMaxCandidateCount - 1));
  candidates.push_back(std::move(candidate));
}

} // namespace

FindingHighlighter::FindingHighlighter(const Finding& finding, ElementFocus focus, Timeline& timeline)
    : finding_(&finding), focus_(focus), timeline_(&timeline),
      highlights_(finding.kind == FindingKind::Reordering ? 2 : finding.participants.size()) {}

FindingHighlighter::MatchQuality FindingHighlighter::computeMatchQuality(const Participant& participant,
                                                                         const TraceEvent& event) const {
  const FindingKind kind = finding_->kind;
  const bool isOutOfBounds = kind == FindingKind::OutOfBounds || kind == FindingKind::ArgumentLayout;
  if (!isByParticipant(participant, event))
    return MatchQuality::None;
  if (event.kind == Kind::Violation) {
    if (event.violationKind != (isOutOfBounds ? FindingKind::OutOfBounds : kind) ||
        !hasLocationOnLine(*finding_, event.site->getLocation()))
      return MatchQuality::None;
    return event.site->stack == participant.stack ? MatchQuality::Violation : MatchQuality::Line;
  }
  // The read that loaded an uninitialized value is more informative than its use.
  if (kind == FindingKind::Uninitialized && participant.action == "use") {
    const bool loadsUninitialized = std::ranges::any_of(event.values.loaded, &TracedByte::isUninitialized) &&
                                    event.site->getLocation() == finding_->locations.front();
    return !loadsUninitialized          ? MatchQuality::None
           : focus_.isAccessedBy(event) ? MatchQuality::Source
                                        : MatchQuality::Element;
  }
  if (isOutOfBounds || !matchesParticipant(participant, event))
    return MatchQuality::None;
  return focus_.isAccessedBy(event) ? MatchQuality::Element : MatchQuality::Site;
}

void FindingHighlighter::updateHighlight(std::size_t highlightIndex, MatchQuality quality,
                                         const Timeline::EventWindow& window,
                                         std::span<const ObservedEvent::CellAccess> cellAccesses) {
  if (quality <= highlights_[highlightIndex].quality)
    return;
  highlights_[highlightIndex] = {quality, {window, {cellAccesses.begin(), cellAccesses.end()}}};
  timeline_->retainEvents(window);
}

void FindingHighlighter::observeEvent(const Timeline::EventWindow& window,
                                      std::span<const ObservedEvent::CellAccess> cellAccesses) {
  if (finding_->kind == FindingKind::DataRace && highlights_.size() == 2)
    return matchRacePair(window, cellAccesses);
  if (finding_->kind == FindingKind::Reordering)
    return matchReorderedPair(window, cellAccesses);
  for (std::size_t highlightIndex = 0; highlightIndex < finding_->participants.size(); ++highlightIndex)
    updateHighlight(highlightIndex,
                    computeMatchQuality(finding_->participants[highlightIndex], window.events.back()), window,
                    cellAccesses);
}

/// The two work-items may execute these sites many times, usually separated by a barrier. Selects the first
/// pair with no barrier in between, preferring a pair on the finding's element.
void FindingHighlighter::matchRacePair(const Timeline::EventWindow& window,
                                       std::span<const ObservedEvent::CellAccess> cellAccesses) {
  const TraceEvent& event = window.events.back();
  const bool isFocused = focus_.isAccessedBy(event);
  const MatchQuality quality = isFocused ? MatchQuality::Element : MatchQuality::Site;
  for (const std::size_t side : {0, 1}) {
    if (quality <= highlights_[side].quality || !event.isAccess() ||
        !matchesParticipant(finding_->participants[side], event))
      continue;
    for (const ObservedEvent& earlier : candidates_[1 - side][isFocused ? 1 : 0]) {
      if (event.conflictsInSameEpoch(earlier.getEvent())) {
        updateHighlight(1 - side, quality, earlier.window, earlier.cellAccesses);
        return updateHighlight(side, quality, window, cellAccesses);
      }
    }
    addCandidate(candidates_[side][isFocused ? 1 : 0], {window, {cellAccesses.begin(), cellAccesses.end()}});
  }
}

/// Highlights the first reordered access and the access that it was reordered with: the write that a read
/// missed, or else the next access to the same bytes.
void FindingHighlighter::matchReorderedPair(const Timeline::EventWindow& window,
                                            std::span<const ObservedEvent::CellAccess> cellAccesses) {
  const TraceEvent& event = window.events.back();
  std::vector<ObservedEvent>& writes = candidates_[0][0];
  if (highlights_[0].quality != MatchQuality::None) {
    if (event.conflictsWith(highlights_[0].observed.getEvent()))
      updateHighlight(1, MatchQuality::Site, window, cellAccesses);
  } else if (event.isReordered() && hasLocationOnLine(*finding_, event.site->getLocation())) {
    updateHighlight(0, MatchQuality::Site, window, cellAccesses);
    for (const ObservedEvent& write : writes | std::views::reverse)
      if (!event.isDelayedWrite && event.conflictsWith(write.getEvent()))
        updateHighlight(1, MatchQuality::Site, write.window, write.cellAccesses);
  } else if (event.writes) {
    if (writes.size() == kMaxCandidateCount)
      writes.erase(writes.begin());
    writes.push_back({window, {cellAccesses.begin(), cellAccesses.end()}});
  }
}

/// For a wait or spin loop that repeats, highlights the last occurrence.
void FindingHighlighter::highlightFinalPositions() {
  for (std::size_t highlightIndex = 0; highlightIndex < finding_->participants.size(); ++highlightIndex) {
    const Participant& participant = finding_->participants[highlightIndex];
    const auto lane = timeline_->getLanes().find(participant.item);
    if (lane == timeline_->getLanes().end() || lane->second.recent.totalCount == 0)
      continue;
    const TraceEvent& last = lane->second.recent.events.back();
    if (!last.isAccess() && last.releaseTime == 0 && matchesParticipant(participant, last))
      updateHighlight(highlightIndex, MatchQuality::Certain, lane->second.recent);
  }
}

void FindingHighlighter::handleDivergence(GroupId group) {
  if (finding_->kind != FindingKind::BarrierDivergence || finding_->participants.at(0).item.group != group)
    return;
  highlightFinalPositions();
  // Work-items that exited the kernel are not participants, but they explain the divergence, so highlight
  // one.
  if (highlights_.size() > 1 || highlights_[0].quality == MatchQuality::None ||
      highlights_[0].observed.getEvent().site->syncScope != SyncScope::WorkGroup)
    return;
  for (const auto& [item, lane] : timeline_->getLanes())
    if (item.group == group && lane.recent.totalCount != 0 && lane.recent.events.back().kind == Kind::End) {
      highlights_.resize(2);
      return updateHighlight(1, MatchQuality::Certain, lane.recent);
    }
}

void FindingHighlighter::finish() {
  highlightFinalPositions();
  for (const ObservedEvent* highlight : getHighlights())
    for (const auto& [map, element, accessIndex] : highlight->cellAccesses)
      map->cells.at(element).pinAccess(
          accessIndex, highlight->getEvent().restrictTo(map->layout->getElementBytes(element)));
}

std::vector<const ObservedEvent*> FindingHighlighter::getHighlights() const {
  std::vector<const ObservedEvent*> result;
  for (const Highlight& highlight : highlights_)
    if (highlight.quality != MatchQuality::None)
      result.push_back(&highlight.observed);
  return result;
}

} // namespace clsim

#pragma once

// A finding names work-items and source locations, but a work-item can execute a location many times. These
// classes identify the exact events that a finding refers to, while the run executes.

#include "features/html/memory_map.hpp"
#include "features/html/timeline.hpp"

namespace clsim {

/// An event, with its context in the timeline and the memory cells that it accessed.
struct ObservedEvent {
  struct CellAccess {
    MemoryMap* map;
    std::uint64_t element;
    std::uint64_t accessIndex; ///< Among the accesses to that element.
  };

  Timeline::EventWindow window; ///< Ends with the event.
  std::vector<CellAccess> cellAccesses;

  [[nodiscard]] const TraceEvent& getEvent() const { return window.events.back(); }
};

/// The bytes of the element that a finding names.
struct ElementFocus {
  ObjectId object = 0; ///< As in Access.
  ByteRange bytes;     ///< Empty if the finding names no element.

  [[nodiscard]] bool isAccessedBy(const TraceEvent& event) const {
    return event.object == object && event.bytes.overlaps(bytes);
  }
};

/// Selects the events to highlight for one finding.
class FindingHighlighter {
public:
  /// `finding` and `timeline` must outlive this object.
  FindingHighlighter(const Finding& finding, ElementFocus focus, Timeline& timeline);

  /// Must be called for each event that is added to the timeline.
  void observeEvent(const Timeline::EventWindow& window,
                    std::span<const ObservedEvent::CellAccess> cellAccesses);
  /// Must be called when a divergent barrier is detected in `group`.
  void handleDivergence(GroupId group);
  /// Must be called after the run. Pins the highlighted accesses in the histories of their cells.
  void finish();

  [[nodiscard]] const Finding& getFinding() const { return *finding_; }
  [[nodiscard]] const ElementFocus& getFocus() const { return focus_; }
  /// Returns the highlighted events in the order of the finding's participants, omitting those without an
  /// event.
  [[nodiscard]] std::vector<const ObservedEvent*> getHighlights() const;

private:
  /// How well an event matches a participant, in ascending order. The first event of the best quality is
  /// highlighted.
  enum class MatchQuality : std::uint8_t { None, Line, Site, Violation, Element, Source, Certain };

  struct Highlight {
    MatchQuality quality = MatchQuality::None;
    ObservedEvent observed;
  };

  [[nodiscard]] MatchQuality computeMatchQuality(const Participant& participant,
                                                 const TraceEvent& event) const;
  void updateHighlight(std::size_t highlightIndex, MatchQuality quality, const Timeline::EventWindow& window,
                       std::span<const ObservedEvent::CellAccess> cellAccesses = {});
  void matchRacePair(const Timeline::EventWindow& window,
                     std::span<const ObservedEvent::CellAccess> cellAccesses);
  void matchReorderedPair(const Timeline::EventWindow& window,
                          std::span<const ObservedEvent::CellAccess> cellAccesses);
  void highlightFinalPositions();

  const Finding* finding_;
  ElementFocus focus_;
  Timeline* timeline_;
  std::vector<Highlight> highlights_;
  /// Accesses that may become one half of a pair, indexed by participant and then by whether they access the
  /// focus.
  std::array<std::array<std::vector<ObservedEvent>, 2>, 2> candidates_;
};

} // namespace clsim

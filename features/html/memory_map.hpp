#pragma once

// The memory that a run view displays: selected elements of each buffer, and the accesses to them.

#include "features/html/object_layout.hpp"

#include <functional>
#include <map>
#include <unordered_map>

namespace clsim {

/// The access history of one element.
class MemoryCell {
public:
  struct Entry {
    TraceEvent event;
    bool isPinned = false;
    bool isRacy = false; ///< Whether it is one of the first two accesses that race on this element.
  };
  /// Returns whether two accesses with no barrier in between form a reported race.
  using RacePredicate = std::function<bool(const TraceEvent& earlier, const TraceEvent& later)>;

  /// Adds `event`, which is restricted to this element, and returns its index among the accesses to the
  /// element.
  std::uint64_t addAccess(TraceEvent event, const RacePredicate& isRace);
  /// Keeps an access in the history permanently, reinserting it if it was evicted.
  Entry& pinAccess(std::uint64_t accessIndex, const TraceEvent& event);

  /// Returns the first few, the last few and the pinned accesses, by access index.
  [[nodiscard]] const std::map<std::uint64_t, Entry>& getHistory() const { return history_; }
  [[nodiscard]] bool isRaced() const { return isRaced_; }
  [[nodiscard]] std::optional<GroupId> getLastWriter() const { return lastWriter_; }

  bool isInGrid = false; ///< If false, the element appears only as a pixel of the picture.
  bool hasUninitializedRead = false;

private:
  struct RaceCandidate {
    std::uint64_t accessIndex;
    TraceEvent event;
  };

  void detectRace(std::uint64_t accessIndex, const TraceEvent& event, const RacePredicate& isRace);

  std::uint64_t accessCount_ = 0;
  std::map<std::uint64_t, Entry> history_;
  std::vector<RaceCandidate> raceCandidates_; ///< Recent accesses that a later one might race with.
  bool isRaced_ = false;
  std::optional<GroupId> lastWriter_;
};

/// Selected elements of one buffer, or of one group's instance of a local array.
class MemoryMap {
public:
  /// A downsampled image of a 2D object, with a pixel for every `step`th element of every `step`th row.
  struct Picture {
    std::uint64_t width = 0;
    std::uint64_t height = 0;
    std::uint64_t step = 1;
  };

  ObjectId object = 0;
  const ObjectLayout* layout = nullptr;
  std::uint64_t rowLength = 0;            ///< 0 if the object has no rows.
  const Allocation* allocation = nullptr; ///< For a buffer or an image.
  std::optional<GroupId> group;           ///< For local memory: the group that owns this instance.
  std::optional<Picture> picture;
  std::unordered_map<std::uint64_t, MemoryCell> cells; ///< By element index.

  /// Selects all elements if there are at most `maxCellCount`, and otherwise those around `centers`.
  void selectCells(std::vector<std::uint64_t> centers, std::uint64_t maxCellCount);
  /// Creates `picture` with at most `maxSideLength` pixels per side, and adds a cell for each pixel.
  void selectPixels(std::uint64_t maxSideLength);
  [[nodiscard]] std::uint64_t getPixelElement(std::uint64_t pixel) const;
};

} // namespace clsim

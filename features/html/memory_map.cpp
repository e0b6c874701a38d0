#include "features/html/memory_map.hpp"

#include <algorithm>
#include <ranges>

namespace clsim {
namespace {

constexpr std::uint64_t kFirstAccessCount = 4;
constexpr std::uint64_t kLastAccessCount = 3;
constexpr std::size_t kMaxRaceCandidateCount = 32;

/// Returns the start of a window of `size` around `center`, aligned to `size / 4` and clamped to `length`.
std::uint64_t computeWindowStart(std::uint64_t center, std::uint64_t size, std::uint64_t length) {
  const std::uint64_t start = (center - std::min(center, size / 2)) / (size / 4) * (size / 4);
  return std::min(start, length - std::min(length, size));
}

} // namespace

std::uint64_t MemoryCell::addAccess(TraceEvent event, const RacePredicate& isRace) {
  const std::uint64_t accessIndex = accessCount_++;
  if (event.writes)
    lastWriter_ = event.item.group;
  if (!isRaced_ && isRace)
    detectRace(accessIndex, event, isRace);
  history_.try_emplace(accessIndex, Entry{std::move(event)});
  if (accessIndex >= kFirstAccessCount + kLastAccessCount &&
      !history_.at(accessIndex - kLastAccessCount).isPinned)
    history_.erase(accessIndex - kLastAccessCount);
  return accessIndex;
}

MemoryCell::Entry& MemoryCell::pinAccess(std::uint64_t accessIndex, const TraceEvent& event) {
  Entry& entry = history_.try_emplace(accessIndex, Entry{event}).first->second;
  entry.isPinned = true;
  return entry;
}

void MemoryCell::detectRace(std::uint64_t accessIndex, const TraceEvent& event, const RacePredicate& isRace) {
  for (const RaceCandidate& earlier : raceCandidates_ | std::views::reverse) {
    if (!event.conflictsInSameEpoch(earlier.event) || !isRace(earlier.event, event))
      continue;
    isRaced_ = pinAccess(earlier.accessIndex, earlier.event).isRacy = pinAccess(accessIndex, event).isRacy =
        true;
    raceCandidates_ = {};
    return;
  }
  // For each site and byte range, the last accesses of two different work-items are enough: the next access
  // comes from a work-item that differs from at least one of them.
  const auto isSameAccess = [&](const RaceCandidate& candidate) {
    return candidate.event.site == event.site && candidate.event.bytes == event.bytes &&
           candidate.event.writes == event.writes;
  };
  std::erase_if(raceCandidates_, [&](const RaceCandidate& candidate) {
    return isSameAccess(candidate) && candidate.event.item == event.item;
  });
  if (std::ranges::count_if(raceCandidates_, isSameAccess) == 2)
    raceCandidates_.erase(std::ranges::find_if(raceCandidates_, isSameAccess));
  else if (raceCandidates_.size() == kMaxRaceCandidateCount)
    raceCandidates_.erase(raceCandidates_.begin());
  raceCandidates_.push_back({accessIndex, event});
}

void MemoryMap::selectCells(std::vector<std::uint64_t> centers, std::uint64_t maxCellCount) {
  const std::uint64_t length = layout->getLength();
  if (length <= maxCellCount) {
    for (std::uint64_t index = 0; index < length; ++index)
      cells[index].isInGrid = true;
    return;
  }
  if (centers.empty())
    centers.push_back(0);
  const std::uint64_t width = rowLength != 0 ? rowLength : length;
  const std::uint64_t columnCount = rowLength != 0 ? 12 : 64;
  const std::uint64_t rowCount = rowLength != 0 ? 8 : 4;
  for (const std::uint64_t center : centers) {
    cells[center].isInGrid = true;
    if (cells.size() >= maxCellCount)
      continue;
    const std::uint64_t left = computeWindowStart(center % width, columnCount, width);
    const std::uint64_t top = computeWindowStart(center / width, rowCount, length / width);
    for (std::uint64_t y = top; y < std::min(top + rowCount, length / width); ++y)
      for (std::uint64_t x = left; x < std::min(left + columnCount, width); ++x)
        cells[y * width + x].isInGrid = true;
  }
}

void MemoryMap::selectPixels(std::uint64_t maxSideLength) {
  const std::uint64_t rowCount = layout->getLength() / rowLength;
  const std::uint64_t step = (std::max(rowLength, rowCount) + maxSideLength - 1) / maxSideLength;
  picture = {(rowLength + step - 1) / step, (rowCount + step - 1) / step, step};
  for (std::uint64_t pixel = 0; pixel < picture->width * picture->height; ++pixel)
    cells.try_emplace(getPixelElement(pixel));
}

std::uint64_t MemoryMap::getPixelElement(std::uint64_t pixel) const {
  return (pixel / picture->width * rowLength + pixel % picture->width) * picture->step;
}

} // namespace clsim

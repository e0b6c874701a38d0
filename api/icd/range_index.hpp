#pragma once

#include "core/byte_set.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace clsim::icd {

/// Finds the entries whose ranges overlap a query range. An entry may be removed once `Entry::isExpired()` is
/// true.
///
/// Ranges are grouped into power-of-two size classes and sorted by start address, so a search looks back at
/// most the maximum length of each class.
template <class Entry>
class RangeIndex {
public:
  void addEntry(ByteRange range, Entry entry) {
    if (++insertionCount_ > liveCount_)
      removeExpired();
    sizeClasses_[std::bit_ceil(range.size())].emplace(range.begin, std::pair(range.end, std::move(entry)));
  }

  /// Calls `shouldKeep` for each entry that overlaps `range`, and removes the entry if it returns false.
  /// `shouldKeep` must not add entries.
  template <class Visit>
  void filterOverlapping(ByteRange range, const Visit& shouldKeep) {
    for (auto& [maxLength, entries] : sizeClasses_)
      for (auto position = entries.lower_bound(range.begin - std::min(range.begin, maxLength - 1));
           position != entries.end() && position->first < range.end;) {
        auto& [end, entry] = position->second;
        const bool isRetained = !entry.isExpired() && (end <= range.begin || shouldKeep(entry));
        position = isRetained ? std::next(position) : entries.erase(position);
      }
  }

private:
  void removeExpired() {
    insertionCount_ = liveCount_ = 0;
    for (auto& [maxLength, entries] : sizeClasses_) {
      std::erase_if(entries, [](const auto& element) { return element.second.second.isExpired(); });
      liveCount_ += entries.size();
    }
  }

  /// Maps a size class's maximum length, and then a range's start, to the range's end and its entry.
  std::map<std::uint64_t, std::multimap<std::uint64_t, std::pair<std::uint64_t, Entry>>> sizeClasses_;
  std::size_t liveCount_ = 0;      ///< The number of entries after the last removeExpired().
  std::size_t insertionCount_ = 0; ///< The number of insertions since then.
};

} // namespace clsim::icd

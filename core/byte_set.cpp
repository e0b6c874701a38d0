#include "core/byte_set.hpp"

#include <algorithm>

namespace clsim {

void ByteSet::append(ByteRange range) {
  if (range.begin >= range.end)
    return;
  if (!empty() && range.begin <= ranges_.back().end)
    ranges_.back().end = std::max(ranges_.back().end, range.end);
  else
    ranges_.push_back(range);
}

std::uint64_t ByteSet::size() const {
  std::uint64_t sum = 0;
  for (const ByteRange& range : ranges_)
    sum += range.size();
  return sum;
}

ByteRange ByteSet::getBounds() const {
  return empty() ? ByteRange{} : ByteRange{ranges_.front().begin, ranges_.back().end};
}

bool ByteSet::overlaps(const ByteSet& other) const {
  return std::ranges::any_of(ranges_, [&](const ByteRange& range) {
    const auto candidate = std::ranges::upper_bound(other.ranges_, range.begin, {}, &ByteRange::end);
    return candidate != other.ranges_.end() && candidate->overlaps(range);
  });
}

ByteSet ByteSet::shiftBy(std::uint64_t distance) const {
  ByteSet result;
  for (const auto [begin, end] : ranges_)
    result.append({begin + distance, end + distance});
  return result;
}

ByteSet ByteSet::roundOutward(std::uint64_t blockSize) const {
  ByteSet result;
  for (const auto [begin, end] : ranges_)
    result.append({begin / blockSize * blockSize, (end + blockSize - 1) / blockSize * blockSize});
  return result;
}

ByteSet ByteSet::roundInward(std::uint64_t blockSize) const {
  ByteSet result;
  for (const auto [begin, end] : ranges_)
    result.append({(begin + blockSize - 1) / blockSize * blockSize, end / blockSize * blockSize});
  return result;
}

ByteSet ByteSet::unionWith(const ByteSet& other) const {
  std::vector<ByteRange> merged(ranges_.size() + other.ranges_.size());
  std::ranges::merge(ranges_, other.ranges_, merged.begin(), {}, &ByteRange::begin, &ByteRange::begin);
  ByteSet result;
  for (const ByteRange& range : merged)
    result.append(range);
  return result;
}

ByteSet ByteSet::intersectWith(const ByteSet& other) const {
  return subtract(subtract(other));
}

ByteSet ByteSet::subtract(const ByteSet& other) const {
  ByteSet result;
  for (ByteRange remainder : ranges_) {
    for (auto removed = std::ranges::upper_bound(other.ranges_, remainder.begin, {}, &ByteRange::end);
         removed != other.ranges_.end() && removed->begin < remainder.end; ++removed) {
      result.append({remainder.begin, removed->begin});
      remainder.begin = removed->end;
    }
    result.append(remainder);
  }
  return result;
}

} // namespace clsim

#include "scheduler/run_queue.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {

RunQueue::RunQueue(std::uint32_t slotCount, std::uint32_t warpsPerGroup)
    : warpsPerGroup_(warpsPerGroup), wordsPerSlot_((warpsPerGroup + 63) / 64), warpCounts_(slotCount),
      bits_(std::size_t{slotCount} * wordsPerSlot_) {}

std::vector<RunQueue::ResidentGroup>::const_iterator RunQueue::findLowerBound(GroupId group) const {
  return std::ranges::lower_bound(residents_, group, {}, &ResidentGroup::group);
}

bool RunQueue::contains(WarpId id) const {
  const auto resident = findLowerBound(id.group);
  return resident != residents_.end() && resident->group == id.group && id.index / 64 < wordsPerSlot_ &&
         (getBits(resident->slot)[id.index / 64] >> (id.index % 64) & 1U) != 0;
}

WarpId RunQueue::getLowestInGroup(const ResidentGroup& resident) const {
  cachedGroup_ = resident;
  const std::uint64_t* bits = getBits(resident.slot);
  std::uint32_t word = 0;
  while (bits[word] == 0)
    ++word;
  return {resident.group, word * 64 + std::countr_zero(bits[word])};
}

WarpId RunQueue::getLowest() const {
  assert(!empty());
  auto resident = residents_.begin();
  while (warpCounts_[resident->slot] == 0)
    ++resident;
  return getLowestInGroup(*resident);
}

WarpId RunQueue::getHighest() const {
  assert(!empty());
  auto resident = residents_.rbegin();
  while (warpCounts_[resident->slot] == 0)
    ++resident;
  const std::uint64_t* bits = getBits(resident->slot);
  cachedGroup_ = *resident;
  std::uint32_t word = wordsPerSlot_ - 1;
  while (bits[word] == 0)
    --word;
  return {resident->group, word * 64 + 63 - std::countl_zero(bits[word])};
}

WarpId RunQueue::getNextAfter(WarpId id) const {
  auto resident = findLowerBound(id.group);
  if (resident != residents_.end() && resident->group == id.group) {
    const std::uint64_t* bits = getBits(resident->slot);
    std::uint64_t mask = ~std::uint64_t{1} << (id.index % 64);
    for (std::uint32_t word = id.index / 64; word < wordsPerSlot_; ++word, mask = ~std::uint64_t{0})
      if ((bits[word] & mask) != 0)
        return {id.group, word * 64 + std::countr_zero(bits[word] & mask)};
    ++resident;
  }
  for (; resident != residents_.end(); ++resident)
    if (warpCounts_[resident->slot] != 0)
      return getLowestInGroup(*resident);
  return getLowest();
}

WarpId RunQueue::getByRank(std::uint32_t rank) const {
  assert(rank < size_);
  auto resident = residents_.begin();
  for (; rank >= warpCounts_[resident->slot]; ++resident)
    rank -= warpCounts_[resident->slot];
  const std::uint64_t* bits = getBits(resident->slot);
  std::uint32_t warpIndex = 0;
  for (; rank >= static_cast<std::uint32_t>(std::popcount(*bits)); ++bits, warpIndex += 64)
    rank -= std::popcount(*bits);
  std::uint64_t remainingBits = *bits;
  for (unsigned width = 32; width > 0; width /= 2) {
    const auto lowCount =
        static_cast<std::uint32_t>(std::popcount(remainingBits & ((std::uint64_t{1} << width) - 1)));
    const std::uint32_t skipMask = rank >= lowCount ? ~0U : 0U;
    rank -= lowCount & skipMask;
    warpIndex += width & skipMask;
    remainingBits >>= width & skipMask;
  }
  return {resident->group, warpIndex};
}

WarpId RunQueue::sampleUniformly(Random& random) const {
  // Most warps are usually runnable, so rejection sampling is much faster than selection by rank.
  constexpr unsigned kMaxAttempts = 6;
  for (unsigned attempt = 0; attempt < kMaxAttempts; ++attempt) {
    cachedGroup_ = residents_[random.drawBelow(residents_.size())];
    const auto warpIndex = static_cast<std::uint32_t>(random.drawBelow(warpsPerGroup_));
    if ((getBits(cachedGroup_.slot)[warpIndex / 64] >> (warpIndex % 64) & 1U) != 0)
      return {cachedGroup_.group, warpIndex};
  }
  return getByRank(static_cast<std::uint32_t>(random.drawBelow(size_)));
}

std::vector<WarpId> RunQueue::toVector() const {
  std::vector<WarpId> ids;
  ids.reserve(size_);
  for (const ResidentGroup& resident : residents_)
    for (std::uint32_t word = 0; word < wordsPerSlot_; ++word)
      for (std::uint64_t remainingBits = getBits(resident.slot)[word]; remainingBits != 0;
           remainingBits &= remainingBits - 1)
        ids.push_back({resident.group, word * 64 + std::countr_zero(remainingBits)});
  return ids;
}

void RunQueue::addGroup(GroupId group, std::uint32_t slot) {
  assert(slot < warpCounts_.size() && warpCounts_[slot] == 0 && "a new group needs an empty slot");
  residents_.insert(findLowerBound(group), {group, slot});
}

void RunQueue::removeGroup(GroupId group) {
  const auto resident = findLowerBound(group);
  assert(resident != residents_.end() && resident->group == group && "the group must be resident");
  eraseAll(resident->slot);
  residents_.erase(resident);
}

void RunQueue::eraseAll(std::uint32_t slot) {
  size_ -= warpCounts_[slot];
  warpCounts_[slot] = 0;
  std::fill_n(&bits_[std::size_t{slot} * wordsPerSlot_], wordsPerSlot_, 0);
}

void RunQueue::insertAll(std::uint32_t slot, std::uint32_t warpCount) {
  assert(warpCounts_[slot] == 0);
  assert(warpCount <= warpsPerGroup_ && "the warps must fit in the slot's words");
  std::uint64_t* bits = &bits_[std::size_t{slot} * wordsPerSlot_];
  std::fill_n(bits, warpCount / 64, ~std::uint64_t{0});
  if (warpCount % 64 != 0)
    bits[warpCount / 64] = (std::uint64_t{1} << (warpCount % 64)) - 1;
  warpCounts_[slot] = warpCount;
  size_ += warpCount;
}

} // namespace clsim

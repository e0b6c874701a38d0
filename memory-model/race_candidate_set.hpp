#pragma once

// The output of the race filter, and the input of the race detector.

#include "core/site.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace clsim {

/// The words of memory on which the race filter found a possible race. A local word represents its copies in
/// all groups.
class RaceCandidateSet {
public:
  static constexpr std::uint64_t kWordBytes = 4;

  [[nodiscard]] bool empty() const { return bits_.empty(); }

  void addRange(ObjectId object, std::uint64_t offset, std::uint64_t size) {
    if (bits_.size() <= object)
      bits_.resize(object + 1);
    std::vector<std::uint64_t>& bits = bits_[object];
    for (std::uint64_t word = offset / kWordBytes; word * kWordBytes < offset + size; ++word) {
      if (bits.size() <= word / 64)
        bits.resize(word / 64 + 1);
      bits[word / 64] |= std::uint64_t{1} << word % 64;
    }
  }

  [[nodiscard]] bool containsWord(ObjectId object, std::uint64_t word) const {
    return object < bits_.size() && word / 64 < bits_[object].size() &&
           (bits_[object][word / 64] >> word % 64 & 1U) != 0;
  }

  [[nodiscard]] bool containsRange(ObjectId object, std::uint64_t offset, std::uint64_t size) const {
    for (std::uint64_t word = offset / kWordBytes; word * kWordBytes < offset + size; ++word)
      if (!containsWord(object, word))
        return false;
    return true;
  }

  /// Adds the words of `other`, which must not contain local memory.
  void addAll(const RaceCandidateSet& other) {
    for (std::size_t object = 0; object < other.bits_.size(); ++object)
      other.forEachWord(static_cast<ObjectId>(object), [&](std::uint64_t offset) {
        addRange(static_cast<ObjectId>(object), offset, kWordBytes);
      });
  }

  [[nodiscard]] bool hasLocalMemory() const { return !epochs_.empty(); }

  /// Records that the local `object` may race in `epoch`. Accesses to local memory race only within an epoch,
  /// so in all other epochs only writes need to be watched.
  void addEpoch(ObjectId object, std::uint64_t epoch) {
    epochs_.resize(std::max<std::size_t>(epochs_.size(), object + 1));
    if (epochs_[object].size() <= epoch)
      epochs_[object].resize(epoch + 1);
    epochs_[object][epoch] = true;
  }

  [[nodiscard]] bool containsEpoch(ObjectId object, std::uint64_t epoch) const {
    return object < epochs_.size() && epoch < epochs_[object].size() && epochs_[object][epoch];
  }

  /// Calls `visitor` with the byte offset of each candidate word of `object`.
  template <class Visitor>
  void forEachWord(ObjectId object, Visitor visitor) const {
    for (std::size_t i = 0; object < bits_.size() && i < bits_[object].size(); ++i)
      for (std::uint64_t remainingBits = bits_[object][i]; remainingBits != 0;
           remainingBits &= remainingBits - 1)
        visitor((64 * i + std::countr_zero(remainingBits)) * kWordBytes);
  }

private:
  std::vector<std::vector<std::uint64_t>> bits_; ///< Indexed by object.
  std::vector<std::vector<bool>> epochs_;        ///< Indexed by object; the union over all groups.
};

} // namespace clsim

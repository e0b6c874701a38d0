#pragma once

// The stale reads of MemoryRule::Weak.

#include "memory-model/happens_before.hpp"

#include <array>
#include <map>
#include <unordered_map>

namespace clsim {

/// Models a GPU's L1 cache: a cache per work-group that other groups' writes do not invalidate. After a group
/// reads a byte of global memory, its non-atomic reads return that value until the latest write happens
/// before them.
class WeakMemory {
public:
  explicit WeakMemory(HappensBefore& order) : order_(order) {}

  /// Applies the group's cache to a non-atomic read. Replaces `data` and `initShadow`, which contain memory's
  /// current bytes, with the values that the group observes. Returns whether any is stale.
  bool applyRead(const Access& access, std::byte* data, std::uint8_t* initShadow);
  void applyWrite(const Access& access, const std::uint8_t* initShadow);
  void onGroupEnd(GroupId group) { caches_.erase(group); }

private:
  static constexpr std::uint64_t kLineBytes = 4;

  struct CacheLine {
    std::array<std::byte, kLineBytes> data{};
    std::array<std::uint8_t, kLineBytes> initShadow{};
    std::array<bool, kLineBytes> isValid{};
  };

  static std::uint64_t makeLineKey(const Access& access, std::uint64_t offset) {
    return std::uint64_t{access.object} << 32U | offset / kLineBytes;
  }

  HappensBefore& order_;
  std::map<GroupId, std::unordered_map<std::uint64_t, CacheLine>> caches_;
  std::unordered_map<std::uint64_t, std::array<AccessEpoch, kLineBytes>> lastWrites_;
};

} // namespace clsim

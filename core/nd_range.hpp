#pragma once

// The index space of a launch, and conversions between linear ids and coordinates.

#include "clsim/location.hpp"

#include <algorithm>
#include <cstdint>

namespace clsim {

constexpr std::uint64_t getVolume(const Size3& size) {
  return size[0] * size[1] * size[2];
}

/// Converts a linear `index` to coordinates within `extent`. The first dimension varies fastest.
constexpr Size3 toCoordinates(std::uint64_t index, const Size3& extent) {
  return {index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]};
}

/// The index space of a launch. Unused dimensions have size 1 and offset 0.
struct NDRange {
  unsigned dimensions = 1;
  Size3 global{1, 1, 1};
  Size3 local{1, 1, 1}; ///< The enqueued size. The last group of a dimension may be smaller.
  Size3 offset{0, 0, 0};

  [[nodiscard]] constexpr Size3 getGroupCounts() const {
    return {(global[0] + local[0] - 1) / local[0], (global[1] + local[1] - 1) / local[1],
            (global[2] + local[2] - 1) / local[2]};
  }
  [[nodiscard]] constexpr std::uint64_t getGroupCount() const { return getVolume(getGroupCounts()); }
  [[nodiscard]] constexpr Size3 getGroupCoordinates(GroupId group) const {
    return toCoordinates(static_cast<std::uint64_t>(group), getGroupCounts());
  }
  [[nodiscard]] constexpr Size3 getGroupSize(GroupId group) const {
    Size3 size = getGroupCoordinates(group);
    for (unsigned d = 0; d < 3; ++d)
      size[d] = std::min(local[d], global[d] - size[d] * local[d]);
    return size;
  }
  [[nodiscard]] constexpr Size3 getLocalId(ItemId item) const {
    return toCoordinates(item.local, getGroupSize(item.group));
  }
  [[nodiscard]] constexpr Size3 getGlobalId(ItemId item) const {
    const Size3 group = getGroupCoordinates(item.group);
    Size3 id = getLocalId(item);
    for (unsigned d = 0; d < 3; ++d)
      id[d] += group[d] * local[d] + offset[d];
    return id;
  }

  /// Returns the first `dimensions` entries of `size`.
  [[nodiscard]] std::vector<std::uint64_t> trimToDimensions(const Size3& size) const {
    return {size.begin(), size.begin() + dimensions};
  }

  friend constexpr bool operator==(const NDRange&, const NDRange&) = default;
};

} // namespace clsim

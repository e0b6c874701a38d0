#pragma once

// The strided byte regions that buffer, rectangle and image commands access.

#include "api/icd/api_error.hpp"
#include "core/byte_set.hpp"
#include "core/nd_range.hpp"

#include <cstdint>

namespace clsim::icd {

/// A three-dimensional region of bytes, made of slices of rows. Rows do not overlap, and their offsets
/// increase with their index.
struct Region {
  std::uint64_t offset = 0;
  Size3 extent{0, 1, 1}; ///< Bytes per row, rows per slice, and slice count.
  std::uint64_t rowPitch = 0;
  std::uint64_t slicePitch = 0;

  static constexpr Region makeLinear(std::uint64_t offset, std::uint64_t size) {
    return {offset, {size, 1, 1}};
  }
  static Region fromRange(ByteRange range) { return makeLinear(range.begin, range.size()); }
  /// Returns a contiguous region with the dimensions of `extent`.
  static constexpr Region makePacked(std::uint64_t offset, const Size3& extent) {
    return {offset, extent, extent[0], extent[0] * extent[1]};
  }

  [[nodiscard]] constexpr std::uint64_t getRowSize() const { return extent[0]; }
  [[nodiscard]] constexpr std::uint64_t getRowCount() const { return extent[1] * extent[2]; }
  [[nodiscard]] constexpr std::uint64_t getRowOffset(std::uint64_t row) const {
    return offset + row % extent[1] * rowPitch + row / extent[1] * slicePitch;
  }
  [[nodiscard]] constexpr std::uint64_t getEndOffset() const {
    return getRowOffset(getRowCount() - 1) + getRowSize();
  }
  [[nodiscard]] ByteSet toByteSet() const;
  [[nodiscard]] bool overlaps(const Region& other) const {
    return offset < other.getEndOffset() && other.offset < getEndOffset() &&
           toByteSet().overlaps(other.toByteSet());
  }

  friend constexpr bool operator==(const Region&, const Region&) = default;
};

/// Builds a region from API parameters. `origin` may be null, and a pitch of 0 means contiguous. Throws
/// ApiError with `invalidCode`.
Region makeValidatedRegion(const std::size_t* origin, const Size3& extent, std::size_t rowPitch,
                           std::size_t slicePitch, ErrorCode invalidCode = CLSIM_CODE(INVALID_VALUE));

} // namespace clsim::icd

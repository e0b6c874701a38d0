#include "api/icd/region.hpp"

namespace clsim::icd {

ByteSet Region::toByteSet() const {
  if (getEndOffset() - offset == getRowCount() * getRowSize())
    return ByteSet({offset, getEndOffset()});
  ByteSet bytes;
  for (std::uint64_t row = 0; row < getRowCount(); ++row)
    bytes.append({getRowOffset(row), getRowOffset(row) + getRowSize()});
  return bytes;
}

Region makeValidatedRegion(const std::size_t* origin, const Size3& extent, std::size_t rowPitch,
                           std::size_t slicePitch, ErrorCode invalidCode) {
  // Bounds each term of an address, so that their sum cannot overflow.
  const auto multiplyChecked = [&](std::uint64_t count, std::uint64_t pitch) {
    constexpr std::uint64_t kMaxAddress = std::uint64_t{1} << 56U;
    if (count > kMaxAddress / pitch)
      throwInvalidUsage(invalidCode, "{} times {} bytes is beyond any memory", count, pitch);
    return count * pitch;
  };
  if (std::ranges::min(extent) == 0)
    throwInvalidUsage(invalidCode, "the region {}x{}x{} is empty: an unused dimension is 1", extent[0],
                      extent[1], extent[2]);
  Region region{.extent = extent, .rowPitch = rowPitch != 0 ? rowPitch : extent[0]};
  if (region.rowPitch < extent[0])
    throwInvalidUsage(invalidCode, "the row pitch, {}, is less than a row's {} bytes", rowPitch, extent[0]);
  const std::uint64_t sliceSize = multiplyChecked(extent[1], region.rowPitch);
  region.slicePitch = slicePitch != 0 ? slicePitch : sliceSize;
  if (region.slicePitch < sliceSize)
    throwInvalidUsage(invalidCode, "the slice pitch, {}, is less than a slice's {} bytes", slicePitch,
                      sliceSize);
  multiplyChecked(extent[2], region.slicePitch);
  if (origin != nullptr)
    region.offset = multiplyChecked(origin[0], 1) + multiplyChecked(origin[1], region.rowPitch) +
                    multiplyChecked(origin[2], region.slicePitch);
  return region;
}

} // namespace clsim::icd

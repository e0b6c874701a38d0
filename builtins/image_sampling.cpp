#include "builtins/image_sampling.hpp"

#include <algorithm>
#include <cmath>

namespace clsim {
namespace {

/// Clamps to a range that exceeds every image size and every int, but converts safely to an int64_t.
double clampCoordinate(double coordinate) {
  return std::isnan(coordinate) ? 0 : std::clamp(coordinate, -0x1p40, 0x1p40);
}

/// The two pixels on either side of a coordinate, along one axis.
struct AxisNeighbors {
  std::int64_t first = 0;
  std::int64_t second = 0;
  double secondWeight = 0;
  bool isOutOfBounds = false;
};

/// Scales a normalized `coordinate` to pixels. Computes in single precision, as the specification does,
/// because the rounding decides which pixel is nearest.
double unnormalize(float coordinate, Addressing addressing, std::int64_t size) {
  if (addressing == Addressing::Repeat)
    coordinate -= std::floor(coordinate);
  else if (addressing == Addressing::MirroredRepeat)
    coordinate = std::fabs(coordinate - 2 * std::rint(coordinate / 2));
  return coordinate * static_cast<float>(size);
}

std::int64_t applyAddressing(std::int64_t index, Addressing addressing, std::int64_t size) {
  if (addressing == Addressing::Repeat)
    return (index % size + size) % size;
  if (addressing == Addressing::ClampToEdge || addressing == Addressing::MirroredRepeat)
    return std::clamp<std::int64_t>(index, 0, size - 1);
  return index;
}

AxisNeighbors findNeighbors(double coordinate, Sampler sampler, std::int64_t size) {
  const double u = clampCoordinate(sampler.normalized
                                       ? unnormalize(static_cast<float>(coordinate), sampler.addressing, size)
                                       : coordinate);
  const double start = sampler.linear ? u - 0.5 : u;
  const auto index = static_cast<std::int64_t>(std::floor(start));
  const bool isInside = u >= 0 && (sampler.linear ? u <= static_cast<double>(size) : index < size);
  return {
      applyAddressing(index, sampler.addressing, size), applyAddressing(index + 1, sampler.addressing, size),
      sampler.linear ? start - std::floor(start) : 0, sampler.addressing == Addressing::None && !isInside};
}

/// Returns the array layer at `coordinate`, which is rounded and clamped regardless of the sampler.
AxisNeighbors selectLayer(double coordinate, std::int64_t layerCount) {
  return {std::clamp<std::int64_t>(static_cast<std::int64_t>(std::rint(clampCoordinate(coordinate))), 0,
                                   layerCount - 1)};
}

} // namespace

PixelIndex toPixelIndex(ImageShape shape, std::span<const double> coordinates) {
  PixelIndex pixel{};
  for (std::size_t index = 0; index < coordinates.size(); ++index)
    pixel[getAxis(shape, index)] = static_cast<std::int64_t>(coordinates[index]);
  return pixel;
}

std::optional<std::uint64_t> findPixelOffset(const ImageLayout& layout, const PixelIndex& pixel) {
  const auto x = static_cast<std::uint64_t>(pixel[0]);
  const auto y = static_cast<std::uint64_t>(pixel[1]);
  const auto z = static_cast<std::uint64_t>(pixel[2]);
  if (x >= layout.width || y >= layout.height || z >= layout.depth)
    return std::nullopt;
  return x * getPixelBytes(layout.format) + y * layout.rowPitch + z * layout.slicePitch;
}

SampledPixels computeSampledPixels(const ImageLayout& layout, Sampler sampler,
                                   std::span<const double> coordinates) {
  const std::array sizes = {layout.width, layout.height, layout.depth};
  SampledPixels result;
  for (std::size_t index = 0; index < coordinates.size(); ++index) {
    const std::size_t axis = getAxis(layout.shape, index);
    const auto size = static_cast<std::int64_t>(sizes[axis]);
    const bool isLayer = axis == 2 && layout.shape != ImageShape::Image3D;
    const AxisNeighbors neighbors =
        isLayer ? selectLayer(coordinates[index], size) : findNeighbors(coordinates[index], sampler, size);
    result.isOutOfBounds |= neighbors.isOutOfBounds;
    for (SampledPixels::Tap& tap : std::span(result.taps).first(result.count)) {
      if (neighbors.secondWeight != 0) {
        SampledPixels::Tap& secondTap = result.taps[result.count++];
        secondTap = {tap.pixel, tap.weight * neighbors.secondWeight};
        secondTap.pixel[axis] = neighbors.second;
      }
      tap.pixel[axis] = neighbors.first;
      tap.weight *= 1 - neighbors.secondWeight;
    }
  }
  return result;
}

Texel getBorderColor(ImageFormat format) {
  constexpr std::array<std::byte, kMaxPixelBytes> kZeros{};
  return decodeTexel(format, kZeros.data());
}

} // namespace clsim

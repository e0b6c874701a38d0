#pragma once

// Maps image coordinates and a sampler to the pixels to read, and their filter weights.

#include "builtins/image_format.hpp"
#include "core/image.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace clsim {

/// Returns the number of coordinates that address a pixel, including an array's layer.
constexpr unsigned getCoordinateCount(ImageShape shape) {
  if (shape == ImageShape::Image1D || shape == ImageShape::Image1DBuffer)
    return 1;
  return shape == ImageShape::Image2D || shape == ImageShape::Image1DArray ? 2 : 3;
}

/// A pixel's column, its row, and its slice or layer.
using PixelIndex = std::array<std::int64_t, 3>;

/// Returns the index in a PixelIndex of the kernel's coordinate number `coordinate`.
constexpr std::size_t getAxis(ImageShape shape, std::size_t coordinate) {
  return shape == ImageShape::Image1DArray && coordinate == 1 ? 2 : coordinate;
}

/// Converts a kernel's integer `coordinates` to a PixelIndex.
PixelIndex toPixelIndex(ImageShape shape, std::span<const double> coordinates);

/// Returns the byte offset of `pixel`, or nullopt if it is outside the image.
std::optional<std::uint64_t> findPixelOffset(const ImageLayout& layout, const PixelIndex& pixel);

/// The pixels that one read blends, as defined in the specification's "Addressing and Filter Modes".
struct SampledPixels {
  struct Tap {
    PixelIndex pixel{}; ///< A pixel outside the image has the border color.
    double weight = 1;  ///< Never 0, so that a pixel that cannot affect the result is not read.
  };

  std::array<Tap, 8> taps;
  unsigned count = 1;
  bool isOutOfBounds = false; ///< Whether the coordinates are outside the image under Addressing::None.
};

/// Returns the pixels and weights of a read at `coordinates`, which may include infinities and NaNs.
SampledPixels computeSampledPixels(const ImageLayout& layout, Sampler sampler,
                                   std::span<const double> coordinates);

Texel getBorderColor(ImageFormat format);

} // namespace clsim

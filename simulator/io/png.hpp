#pragma once

// Decodes and encodes PNG files with libpng.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// RGBA or grayscale pixels in row-major order. The values are those of the file, without gamma correction.
struct PngImage {
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  bool is16Bit = false; ///< Whether a channel has 16 bits, and not 8.
  bool isGray = false;
  std::vector<std::byte> pixels;
};

/// Decodes a PNG file to RGBA. Without `allows16Bit`, 16-bit channels are scaled to 8 bits. Throws
/// InputError.
PngImage decodePng(std::string_view bytes, bool allows16Bit);

/// Returns `image` as a PNG file. Throws InputError.
std::string encodePng(const PngImage& image);

} // namespace clsim

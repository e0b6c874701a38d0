#pragma once

// The supported image formats, and the conversion between stored pixels and the values that a kernel sees.

#include "core/image.hpp"
#include "core/scalar.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace clsim {

/// The channels in the order in which a kernel sees them.
inline constexpr std::string_view kChannelLetters = "rgba";

struct ChannelOrderInfo {
  ChannelOrder order;
  std::string_view name;           ///< The API's name, without `CL_`.
  std::string_view storedChannels; ///< The channels in memory order, as letters of kChannelLetters.
  std::string_view readSwizzle; ///< The source of red, green, blue and alpha: a stored channel, '0' or '1'.
  bool isSrgb = false;
};

struct ChannelTypeInfo {
  enum class Encoding : std::uint8_t { Integer, Normalized, Float, Packed };

  ChannelType type;
  std::string_view name; ///< The API's name, without `CL_`.
  Encoding encoding;
  Scalar storage; ///< The type of one channel, or of the whole pixel in a packed format.
};

std::span<const ChannelTypeInfo> getChannelTypes();

/// Returns every format that clsim can read and write, for any image shape.
std::span<const ImageFormat> getSupportedImageFormats();
/// Returns whether `format` is in getSupportedImageFormats(); it may hold any values. The functions below
/// require a supported format.
bool isSupported(ImageFormat format);

const ChannelOrderInfo& getChannelInfo(ChannelOrder order);
const ChannelTypeInfo& getChannelInfo(ChannelType type);

inline constexpr unsigned kMaxPixelBytes = 16;

/// Returns the number of scalars of ChannelTypeInfo::storage in one pixel.
unsigned getChannelCount(ImageFormat format);
unsigned getPixelBytes(ImageFormat format);

/// Returns Float, Int or UInt, for a format that is read with read_imagef, read_imagei or read_imageui.
Scalar getTexelType(ImageFormat format);

/// The bits of red, green, blue and alpha as a kernel sees them, each of the type getTexelType().
/// clEnqueueFillImage's color has the same layout.
using Texel = std::array<std::uint32_t, 4>;

Texel decodeTexel(ImageFormat format, const std::byte* pixel);
/// Stores `texel` in `pixel`, saturated and rounded to the nearest value.
void encodeTexel(ImageFormat format, const Texel& texel, std::byte* pixel);

/// Decodes and encodes the pixels of one format, with a precomputed layout.
class PixelCodec {
public:
  /// The bit range of one channel within a pixel.
  struct Field {
    unsigned shift = 0;
    unsigned bits = 0; ///< 0 for a channel that is not stored.
    bool isSrgb = false;

    [[nodiscard]] Word getMask() const { return (Word{1} << bits) - 1; }
  };

  /// Returns the shared codec of `format`, which is never destroyed.
  static const PixelCodec& get(ImageFormat format);
  explicit PixelCodec(ImageFormat format);

  [[nodiscard]] Texel decode(const std::byte* pixel) const {
    if (byteLookup_.empty())
      return decodeFields(pixel);
    const auto channel = [&](std::size_t index) {
      return byteLookup_[std::to_integer<std::size_t>(pixel[readFields_[index].shift / 8])][index];
    };
    return {channel(0), channel(1), channel(2), channel(3)};
  }
  void encode(const Texel& texel, std::byte* pixel) const;

private:
  [[nodiscard]] Texel decodeFields(const std::byte* pixel) const;

  const ChannelTypeInfo& type_;
  unsigned bytes_;
  std::array<Field, 4> readFields_; ///< For red, green, blue and alpha.
  std::array<Field, 4> writeFields_;
  Texel defaultTexel_{};
  /// For 8-bit channels only: entry `i` is the texel of a pixel whose bytes all equal `i`.
  std::vector<Texel> byteLookup_;
};

} // namespace clsim

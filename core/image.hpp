#pragma once

// The descriptions of OpenCL images and samplers.

#include <cstdint>

namespace clsim {

enum class ImageShape : std::uint8_t { Image1D, Image1DBuffer, Image1DArray, Image2D, Image2DArray, Image3D };

/// The values are those of `cl_channel_order`.
enum class ChannelOrder : std::uint16_t {
  R = 0x10B0,
  A,
  RG,
  RA,
  RGB,
  RGBA,
  BGRA,
  ARGB,
  Intensity,
  Luminance,
  Rx,
  RGx,
  RGBx,
  Depth,
  SRGB = 0x10BF,
  SRGBx,
  SRGBA,
  SBGRA,
  ABGR,
};

/// The values are those of `cl_channel_type`.
enum class ChannelType : std::uint16_t {
  SnormInt8 = 0x10D0,
  SnormInt16,
  UnormInt8,
  UnormInt16,
  UnormShort565,
  UnormShort555,
  UnormInt101010,
  SignedInt8,
  SignedInt16,
  SignedInt32,
  UnsignedInt8,
  UnsignedInt16,
  UnsignedInt32,
  HalfFloat,
  Float,
};

struct ImageFormat {
  ChannelOrder order = ChannelOrder::RGBA;
  ChannelType type = ChannelType::Float;

  friend bool operator==(const ImageFormat&, const ImageFormat&) = default;
};

/// The memory layout of an image. Unused extents are 1.
struct ImageLayout {
  ImageShape shape = ImageShape::Image2D;
  ImageFormat format;
  std::uint64_t width = 1;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;      ///< The depth of a 3D image, or the layer count of an array.
  std::uint64_t rowPitch = 0;   ///< In bytes.
  std::uint64_t slicePitch = 0; ///< Bytes from one slice or layer to the next.
};

/// The values are those of OpenCL C's CLK_ADDRESS_* constants.
enum class Addressing : std::uint8_t { None = 0, ClampToEdge = 2, Clamp = 4, Repeat = 6, MirroredRepeat = 8 };

struct Sampler {
  bool normalized = false;
  Addressing addressing = Addressing::ClampToEdge;
  bool linear = false;

  /// Returns the bitwise OR of OpenCL C's CLK_* constants, which is how a kernel represents a sampler.
  [[nodiscard]] constexpr std::uint32_t toBits() const {
    return (normalized ? 1U : 0U) | static_cast<std::uint32_t>(addressing) | (linear ? 0x20U : 0x10U);
  }
  static constexpr Sampler fromBits(std::uint64_t bits) {
    return {(bits & 1U) != 0, static_cast<Addressing>(bits & 0xEU), (bits & 0x20U) != 0};
  }
};

} // namespace clsim

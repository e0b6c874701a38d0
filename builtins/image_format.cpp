#include "builtins/image_format.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"

#include <sleef.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>
#include <mutex>
#include <optional>
#include <vector>

namespace clsim {
namespace {

using Encoding = ChannelTypeInfo::Encoding;

constexpr std::array<ChannelOrderInfo, 14> kOrders = {{
    {ChannelOrder::RGBA, "RGBA", "rgba", "rgba"},
    {ChannelOrder::R, "R", "r", "r001"},
    {ChannelOrder::A, "A", "a", "000a"},
    {ChannelOrder::RG, "RG", "rg", "rg01"},
    {ChannelOrder::RA, "RA", "ra", "r00a"},
    {ChannelOrder::RGB, "RGB", "rgb", "rgb1"},
    {ChannelOrder::BGRA, "BGRA", "bgra", "rgba"},
    {ChannelOrder::ARGB, "ARGB", "argb", "rgba"},
    {ChannelOrder::ABGR, "ABGR", "abgr", "rgba"},
    {ChannelOrder::Intensity, "INTENSITY", "r", "rrrr"},
    {ChannelOrder::Luminance, "LUMINANCE", "r", "rrr1"},
    {ChannelOrder::Depth, "DEPTH", "r", "r001"},
    {ChannelOrder::SRGBA, "sRGBA", "rgba", "rgba", true},
    {ChannelOrder::SBGRA, "sBGRA", "bgra", "rgba", true},
}};

constexpr std::array<ChannelTypeInfo, 15> kTypes = {{
    {ChannelType::SnormInt8, "SNORM_INT8", Encoding::Normalized, Scalar::Char},
    {ChannelType::SnormInt16, "SNORM_INT16", Encoding::Normalized, Scalar::Short},
    {ChannelType::UnormInt8, "UNORM_INT8", Encoding::Normalized, Scalar::UChar},
    {ChannelType::UnormInt16, "UNORM_INT16", Encoding::Normalized, Scalar::UShort},
    {ChannelType::UnormShort565, "UNORM_SHORT_565", Encoding::Packed, Scalar::UShort},
    {ChannelType::UnormShort555, "UNORM_SHORT_555", Encoding::Packed, Scalar::UShort},
    {ChannelType::UnormInt101010, "UNORM_INT_101010", Encoding::Packed, Scalar::UInt},
    {ChannelType::SignedInt8, "SIGNED_INT8", Encoding::Integer, Scalar::Char},
    {ChannelType::SignedInt16, "SIGNED_INT16", Encoding::Integer, Scalar::Short},
    {ChannelType::SignedInt32, "SIGNED_INT32", Encoding::Integer, Scalar::Int},
    {ChannelType::UnsignedInt8, "UNSIGNED_INT8", Encoding::Integer, Scalar::UChar},
    {ChannelType::UnsignedInt16, "UNSIGNED_INT16", Encoding::Integer, Scalar::UShort},
    {ChannelType::UnsignedInt32, "UNSIGNED_INT32", Encoding::Integer, Scalar::UInt},
    {ChannelType::HalfFloat, "HALF_FLOAT", Encoding::Float, Scalar::Half},
    {ChannelType::Float, "FLOAT", Encoding::Float, Scalar::Float},
}};

/// Returns whether the OpenCL API allows `order` with `type`.
bool isValidCombination(const ChannelOrderInfo& order, const ChannelTypeInfo& type) {
  if (order.isSrgb)
    return type.type == ChannelType::UnormInt8;
  if (order.order == ChannelOrder::RGB || type.encoding == Encoding::Packed)
    return order.order == ChannelOrder::RGB && type.encoding == Encoding::Packed;
  switch (order.order) {
  case ChannelOrder::BGRA:
  case ChannelOrder::ARGB:
  case ChannelOrder::ABGR:
    return getScalarInfo(type.storage).bytes == 1;
  case ChannelOrder::Intensity:
  case ChannelOrder::Luminance:
    return type.encoding != Encoding::Integer;
  case ChannelOrder::Depth:
    return type.type == ChannelType::UnormInt16 || type.type == ChannelType::Float;
  default:
    return true;
  }
}

using Field = PixelCodec::Field;
using PixelBits = __uint128_t;

Field getChannelField(const ChannelTypeInfo& type, std::size_t position) {
  if (type.encoding != Encoding::Packed) {
    const unsigned bits = 8 * getScalarInfo(type.storage).bytes;
    return {static_cast<unsigned>(position) * bits, bits};
  }
  const unsigned redBits = type.type == ChannelType::UnormInt101010 ? 10 : 5;
  const unsigned greenBits = type.type == ChannelType::UnormShort565 ? 6 : redBits;
  return std::array<Field, 3>{{{redBits + greenBits, redBits}, {redBits, greenBits}, {0, redBits}}}[position];
}

/// Returns the stored integer that represents 1.0.
double getFullScale(const ChannelTypeInfo& type, Field field) {
  return static_cast<double>(getScalarInfo(type.storage).isSigned ? field.getMask() / 2 : field.getMask());
}

double convertSrgbToLinear(double x) {
  return x <= 0.04045 ? x / 12.92 : Sleef_cinz_powd1_u10purec((x + 0.055) / 1.055, 2.4);
}

double convertLinearToSrgb(double x) {
  return x < 0.0031308 ? x * 12.92 : 1.055 * Sleef_cinz_powd1_u10purec(x, 1 / 2.4) - 0.055;
}

/// Converts the stored `bits` of a channel, which must have fewer than 32 bits, to one element of a Texel.
Word decodeChannel(const ChannelTypeInfo& type, Field field, Word bits) {
  if (type.encoding == Encoding::Float)
    return encodeFloat(Scalar::Float, decodeHalf(bits));
  const auto integer = static_cast<std::int64_t>(decodeInteger(type.storage, bits));
  if (type.encoding == Encoding::Integer)
    return static_cast<Word>(integer);
  const double value = std::max(static_cast<double>(integer) / getFullScale(type, field), -1.0);
  return encodeFloat(Scalar::Float, field.isSrgb ? convertSrgbToLinear(value) : value);
}

Word encodeChannel(const ChannelTypeInfo& type, Field field, Word bits) {
  const bool isSigned = getScalarInfo(type.storage).isSigned;
  if (type.type == ChannelType::Float)
    return bits;
  if (type.encoding == Encoding::Integer)
    return saturateTo(type.storage, decodeInteger(isSigned ? Scalar::Int : Scalar::UInt, bits));
  const double value = decodeFloat(Scalar::Float, bits);
  if (type.encoding == Encoding::Float)
    return encodeFloat(Scalar::Half, value);
  if (std::isnan(value))
    return 0;
  const double clamped = std::clamp(value, isSigned ? -1.0 : 0.0, 1.0);
  const double scaled = (field.isSrgb ? convertLinearToSrgb(clamped) : clamped) * getFullScale(type, field);
  return static_cast<Word>(static_cast<std::int64_t>(std::rint(scaled))) & field.getMask();
}

} // namespace

std::span<const ChannelTypeInfo> getChannelTypes() {
  return kTypes;
}

std::span<const ImageFormat> getSupportedImageFormats() {
  static const std::vector<ImageFormat> formats = [] {
    std::vector<ImageFormat> result;
    for (const ChannelOrderInfo& order : kOrders)
      for (const ChannelTypeInfo& type : kTypes)
        if (isValidCombination(order, type))
          result.push_back({order.order, type.type});
    return result;
  }();
  return formats;
}

bool isSupported(ImageFormat format) {
  return std::ranges::count(getSupportedImageFormats(), format) != 0;
}

const ChannelOrderInfo& getChannelInfo(ChannelOrder order) {
  const auto* found = std::ranges::find(kOrders, order, &ChannelOrderInfo::order);
  assert(found != kOrders.end());
  return *found;
}

const ChannelTypeInfo& getChannelInfo(ChannelType type) {
  return kTypes[static_cast<std::size_t>(type) - static_cast<std::size_t>(kTypes.front().type)];
}

unsigned getChannelCount(ImageFormat format) {
  const bool isPacked = getChannelInfo(format.type).encoding == Encoding::Packed;
  return isPacked ? 1 : static_cast<unsigned>(getChannelInfo(format.order).storedChannels.size());
}

unsigned getPixelBytes(ImageFormat format) {
  return getChannelCount(format) * getScalarInfo(getChannelInfo(format.type).storage).bytes;
}

Scalar getTexelType(ImageFormat format) {
  const ChannelTypeInfo& type = getChannelInfo(format.type);
  if (type.encoding != Encoding::Integer)
    return Scalar::Float;
  return getScalarInfo(type.storage).isSigned ? Scalar::Int : Scalar::UInt;
}

Texel decodeTexel(ImageFormat format, const std::byte* pixel) {
  return PixelCodec::get(format).decode(pixel);
}

void encodeTexel(ImageFormat format, const Texel& texel, std::byte* pixel) {
  PixelCodec::get(format).encode(texel, pixel);
}

const PixelCodec& PixelCodec::get(ImageFormat format) {
  struct Slot {
    std::once_flag onceFlag;
    std::optional<PixelCodec> codec;
  };
  // Never destroyed: a host program may launch a kernel as it exits.
  static auto* const slots = new std::array<std::array<Slot, kTypes.size()>, kOrders.size()>;
  Slot& slot =
      (*slots)[&getChannelInfo(format.order) - kOrders.data()][&getChannelInfo(format.type) - kTypes.data()];
  std::call_once(slot.onceFlag, [&] { slot.codec.emplace(format); });
  return *slot.codec;
}

PixelCodec::PixelCodec(ImageFormat format)
    : type_(getChannelInfo(format.type)), bytes_(getPixelBytes(format)) {
  const ChannelOrderInfo& order = getChannelInfo(format.order);
  const auto getStoredField = [&](char letter) {
    const std::size_t position = order.storedChannels.find(letter);
    Field field = position != std::string_view::npos ? getChannelField(type_, position) : Field{};
    field.isSrgb = order.isSrgb && letter != 'a';
    return field;
  };
  for (std::size_t channel = 0; channel < readFields_.size(); ++channel) {
    readFields_[channel] = getStoredField(order.readSwizzle[channel]);
    writeFields_[channel] = getStoredField(kChannelLetters[channel]);
    if (order.readSwizzle[channel] == '1')
      defaultTexel_[channel] = type_.encoding == Encoding::Integer ? 1 : std::bit_cast<std::uint32_t>(1.0F);
  }
  for (unsigned value = 0; getScalarInfo(type_.storage).bytes == 1 && value < 256; ++value) {
    std::array<std::byte, 4> pixel{};
    pixel.fill(static_cast<std::byte>(value));
    byteLookup_.push_back(decodeFields(pixel.data()));
  }
}

Texel PixelCodec::decodeFields(const std::byte* pixel) const {
  Texel texel = defaultTexel_;
  for (std::size_t channel = 0; channel < texel.size(); ++channel) {
    const Field field = readFields_[channel];
    if (field.bits == 32) {
      std::memcpy(&texel[channel], pixel + field.shift / 8, 4);
    } else if (field.bits != 0) {
      Word bits = 0; // With channels this narrow, the whole pixel fits in a Word.
      std::memcpy(&bits, pixel, bytes_);
      texel[channel] =
          static_cast<std::uint32_t>(decodeChannel(type_, field, bits >> field.shift & field.getMask()));
    }
  }
  return texel;
}

void PixelCodec::encode(const Texel& texel, std::byte* pixel) const {
  PixelBits bits = 0;
  for (std::size_t channel = 0; channel < texel.size(); ++channel)
    if (const Field field = writeFields_[channel]; field.bits != 0)
      bits |= PixelBits{encodeChannel(type_, field, texel[channel])} << field.shift;
  std::memcpy(pixel, &bits, bytes_);
}

} // namespace clsim

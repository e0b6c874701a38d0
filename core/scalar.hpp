#pragma once

// The properties of OpenCL C's scalar types, and conversions between scalars and words.

#include "clsim/data_type.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace clsim {

struct ScalarInfo {
  Scalar scalar;
  std::string_view name;
  unsigned bytes;
  bool isSigned;
  bool isFloat;
};

inline constexpr std::array<ScalarInfo, 11> kScalars = {{
    {Scalar::Char, "char", 1, true, false},
    {Scalar::UChar, "uchar", 1, false, false},
    {Scalar::Short, "short", 2, true, false},
    {Scalar::UShort, "ushort", 2, false, false},
    {Scalar::Int, "int", 4, true, false},
    {Scalar::UInt, "uint", 4, false, false},
    {Scalar::Long, "long", 8, true, false},
    {Scalar::ULong, "ulong", 8, false, false},
    {Scalar::Half, "half", 2, true, true},
    {Scalar::Float, "float", 4, true, true},
    {Scalar::Double, "double", 8, true, true},
}};

constexpr const ScalarInfo& getScalarInfo(Scalar scalar) {
  return kScalars[static_cast<std::size_t>(scalar)];
}

/// Returns the integer type whose size is `bytes`, which must be 1, 2, 4 or 8.
constexpr Scalar getIntegerScalar(unsigned bytes, bool isSigned) {
  return static_cast<Scalar>(2 * std::countr_zero(bytes) + (isSigned ? 0 : 1));
}

/// Returns a mask of the lowest `bytes` bytes, for 1 <= `bytes` <= 8.
constexpr Word makeByteMask(unsigned bytes) {
  return ~Word{0} >> (64 - 8 * bytes);
}

constexpr std::int64_t signExtend(Word bits, unsigned bytes) {
  const unsigned unusedBits = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unusedBits) >> unusedBits;
}

template <class T>
using UnsignedBits =
    std::conditional_t<sizeof(T) == 1, std::uint8_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                          std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// Calls `visitor` with a value of the unsigned integer type that has the size of `scalar`.
template <class Visitor>
constexpr auto visitUnsignedType(Scalar scalar, Visitor visitor) {
  const unsigned bytes = getScalarInfo(scalar).bytes;
  return bytes == 1   ? visitor(std::uint8_t{})
         : bytes == 2 ? visitor(std::uint16_t{})
         : bytes == 4 ? visitor(std::uint32_t{})
                      : visitor(std::uint64_t{});
}

template <class T>
constexpr Word toWord(T value) {
  return std::bit_cast<UnsignedBits<T>>(value);
}

template <class T>
constexpr T fromWord(Word bits) {
  return std::bit_cast<T>(static_cast<UnsignedBits<T>>(bits));
}

} // namespace clsim

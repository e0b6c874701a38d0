#pragma once

// 128-bit arithmetic on OpenCL integers, with wrapping and saturating conversions back.

#include "core/scalar.hpp"

#include <algorithm>

namespace clsim {

/// Represents a value of any signed or unsigned OpenCL integer type, with extra bits for intermediate
/// results.
using WideInteger = __int128_t;

constexpr WideInteger decodeInteger(Scalar type, Word bits) {
  const unsigned bytes = getScalarInfo(type).bytes;
  return getScalarInfo(type).isSigned ? WideInteger{signExtend(bits, bytes)}
                                      : WideInteger{bits & makeByteMask(bytes)};
}

constexpr WideInteger getMaxValue(Scalar type) {
  return makeByteMask(getScalarInfo(type).bytes) >> (getScalarInfo(type).isSigned ? 1U : 0U);
}

constexpr WideInteger getMinValue(Scalar type) {
  return getScalarInfo(type).isSigned ? -getMaxValue(type) - 1 : 0;
}

constexpr Word wrapTo(Scalar type, WideInteger value) {
  return static_cast<Word>(value) & makeByteMask(getScalarInfo(type).bytes);
}

constexpr Word saturateTo(Scalar type, WideInteger value) {
  return wrapTo(type, std::clamp(value, getMinValue(type), getMaxValue(type)));
}

} // namespace clsim

#pragma once

// Encodes, decodes and rounds IEEE 754 half, float and double values.

#include "builtins/pure_function.hpp"
#include "core/scalar.hpp"

namespace clsim {

/// The field widths of an IEEE 754 binary format.
struct FloatFormat {
  int exponentBits;
  int fractionBits;

  [[nodiscard]] constexpr int getBias() const { return (1 << (exponentBits - 1)) - 1; }
  [[nodiscard]] constexpr Word getSignBit() const { return Word{1} << (exponentBits + fractionBits); }
  [[nodiscard]] constexpr Word getSmallestNormal() const { return Word{1} << fractionBits; }
  [[nodiscard]] constexpr Word getInfinity() const { return getSignBit() - getSmallestNormal(); }
  [[nodiscard]] constexpr Word getCanonicalNan() const { return getInfinity() | getSmallestNormal() >> 1U; }
};

constexpr FloatFormat getFloatFormat(Scalar type) {
  if (type == Scalar::Half)
    return {5, 10};
  return type == Scalar::Float ? FloatFormat{8, 23} : FloatFormat{11, 52};
}

/// Returns the bits of `magnitude` * 2^`exponent` in the floating-point `type`, rounded once.
Word roundToFloat(Scalar type, bool isNegative, std::uint64_t magnitude, int exponent, Rounding rounding);
Word roundToFloat(Scalar type, double value, Rounding rounding);

double decodeHalf(Word bits);

/// Returns the exact value of the half, float or double `bits`.
inline double decodeFloat(Scalar type, Word bits) {
  if (type == Scalar::Half)
    return decodeHalf(bits);
  return type == Scalar::Float ? fromWord<float>(bits) : fromWord<double>(bits);
}

/// Returns the bits of the half, float or double nearest to `value`. Any NaN gives the canonical NaN.
inline Word encodeFloat(Scalar type, double value) {
  if (type == Scalar::Half || value != value)
    return roundToFloat(type, value, Rounding::NearestEven);
  return type == Scalar::Float ? toWord(static_cast<float>(value)) : toWord(value);
}

} // namespace clsim

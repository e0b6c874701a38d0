#include "builtins/floating_point.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace clsim {
namespace {

bool roundsAwayFromZero(Rounding rounding, bool isNegative) {
  return rounding == (isNegative ? Rounding::TowardNegative : Rounding::TowardPositive);
}

/// Returns `magnitude` / 2^`bits`, rounded to an integer.
Word shiftRightAndRound(std::uint64_t magnitude, int bits, bool isNegative, Rounding rounding) {
  if (bits <= 0)
    return magnitude << -bits;
  const __uint128_t unit = __uint128_t{1} << std::min(bits, 65);
  const auto quotient = static_cast<Word>(bits < 64 ? magnitude >> bits : 0);
  const __uint128_t remainder = magnitude & (unit - 1);
  const bool roundsUp = rounding == Rounding::NearestEven
                            ? remainder + (quotient & 1U) > unit / 2
                            : remainder != 0 && roundsAwayFromZero(rounding, isNegative);
  return roundsUp ? quotient + 1 : quotient;
}

/// A finite number's magnitude, as `significand` * 2^`exponent`.
struct UnpackedFloat {
  std::uint64_t significand;
  int exponent;
};

UnpackedFloat unpackFloat(FloatFormat format, Word bits) {
  const auto biasedExponent = static_cast<int>((bits & format.getInfinity()) >> format.fractionBits);
  const Word fraction = bits & (format.getSmallestNormal() - 1);
  return {biasedExponent == 0 ? fraction : fraction | format.getSmallestNormal(),
          std::max(biasedExponent, 1) - format.getBias() - format.fractionBits};
}

} // namespace

Word roundToFloat(Scalar type, bool isNegative, std::uint64_t magnitude, int exponent, Rounding rounding) {
  const FloatFormat format = getFloatFormat(type);
  const Word sign = isNegative ? format.getSignBit() : 0;
  if (magnitude == 0)
    return sign;
  const int binade = std::max(exponent + 63 - std::countl_zero(magnitude), 1 - format.getBias());
  if (binade > format.getBias()) {
    const bool isInfinite = rounding == Rounding::NearestEven || roundsAwayFromZero(rounding, isNegative);
    return sign | (isInfinite ? format.getInfinity() : format.getInfinity() - 1);
  }
  // The implicit leading one, and any carry from the rounding, increment the exponent field.
  const Word significand =
      shiftRightAndRound(magnitude, binade - format.fractionBits - exponent, isNegative, rounding);
  return sign | ((static_cast<Word>(binade + format.getBias() - 1) << format.fractionBits) + significand);
}

Word roundToFloat(Scalar type, double value, Rounding rounding) {
  const FloatFormat format = getFloatFormat(type);
  if (std::isnan(value))
    return format.getCanonicalNan();
  if (std::isinf(value))
    return format.getInfinity() | (value < 0 ? format.getSignBit() : 0);
  const auto [significand, exponent] = unpackFloat(getFloatFormat(Scalar::Double), toWord(value));
  return roundToFloat(type, std::signbit(value), significand, exponent, rounding);
}

double decodeHalf(Word bits) {
  constexpr FloatFormat kHalf = getFloatFormat(Scalar::Half);
  const Word unsignedBits = bits & (kHalf.getSignBit() - 1);
  if (unsignedBits > kHalf.getInfinity())
    return std::numeric_limits<double>::quiet_NaN();
  const auto [significand, exponent] = unpackFloat(kHalf, bits);
  const double magnitude = unsignedBits == kHalf.getInfinity()
                               ? std::numeric_limits<double>::infinity()
                               : std::ldexp(static_cast<double>(significand), exponent);
  return (bits & kHalf.getSignBit()) != 0 ? -magnitude : magnitude;
}

} // namespace clsim

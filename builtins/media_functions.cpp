#include "builtins/media_functions.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace clsim {
namespace {

constexpr Word kLow32 = 0xFFFFFFFF;

Word extractPart(Word word, unsigned index, unsigned bits = 8) {
  return word >> index * bits & ((Word{1} << bits) - 1);
}

/// Sums the absolute differences of the `bits`-wide parts of two 32-bit words. If `isMasked`, parts that are
/// 0 in `second` are skipped.
Word sumDifferences(Word first, Word second, unsigned bits, bool isMasked = false) {
  Word sum = 0;
  for (unsigned index = 0; index < 32 / bits; ++index)
    if (const Word a = extractPart(first, index, bits), b = extractPart(second, index, bits);
        !isMasked || b != 0)
      sum += std::max(a, b) - std::min(a, b);
  return sum;
}

template <unsigned Bits, bool Masked = false, unsigned Shift = 0>
Word addDifferences(const Word* x) {
  return (x[2] + (sumDifferences(x[0], x[1], Bits, Masked) << Shift)) & kLow32;
}

Word addDifferencesOfFour(const Word* x) {
  Word sum = x[8];
  for (unsigned lane = 0; lane < 4; ++lane)
    sum += sumDifferences(x[lane], x[4 + lane], 8);
  return sum & kLow32;
}

/// Sums the differences for four windows that slide over eight bytes. Each sum has its own 16 bits of the
/// result.
template <bool Masked>
Word addSlidingDifferences(const Word* x) {
  Word result = 0;
  for (unsigned window = 0; window < 4; ++window)
    result |=
        ((extractPart(x[2], window, 16) + sumDifferences(x[0] >> 8 * window, x[1], 8, Masked)) & 0xFFFFU)
        << 16 * window;
  return result;
}

Word packBytes(const Word* x) {
  const PureFunction toUnsigned =
      getConversionFunction(Scalar::Float, Scalar::UInt, Rounding::TowardZero, true);
  Word result = 0;
  for (unsigned lane = 0; lane < 4; ++lane)
    result |= extractPart(toUnsigned(x + lane), 0) << 8 * lane;
  return result;
}

template <unsigned Byte>
Word unpackByte(const Word* x) {
  return toWord(static_cast<float>(extractPart(x[0], Byte)));
}

template <unsigned Step>
Word alignBits(const Word* x) {
  return (x[0] << 32U | x[1]) >> x[2] * Step % 32 & kLow32;
}

Word averageBytes(const Word* x) {
  Word result = 0;
  for (unsigned byte = 0; byte < 4; ++byte)
    result |= (extractPart(x[0], byte) + extractPart(x[1], byte) + extractPart(x[2], byte) % 2) / 2
              << 8 * byte;
  return result;
}

Word makeFieldMask(const Word* x) {
  return ((Word{1} << x[0] % 32) - 1) << x[1] % 32 & kLow32;
}

template <bool IsSigned>
Word extractAmdBitField(const Word* x) {
  const Word offset = x[1] % 32;
  const Word width = std::min(x[2] % 32, 32 - offset);
  if (width == 0)
    return 0;
  const Word field = extractPart(x[0] >> offset, 0, width);
  const Word sign = IsSigned ? Word{1} << (width - 1) : 0;
  return ((field ^ sign) - sign) & kLow32;
}

/// Returns the maximum of `a` and `b` if `isLargest`, or else the minimum. Like `fmin` and `fmax`, prefers a
/// number to a NaN.
template <Scalar Type>
Word selectExtremum(Word a, Word b, bool isLargest) {
  const auto toNumber = [](Word bits) {
    return Type == Scalar::Float ? decodeFloat(Type, bits) : static_cast<double>(decodeInteger(Type, bits));
  };
  return std::isnan(toNumber(a)) || (isLargest ? toNumber(b) > toNumber(a) : toNumber(b) < toNumber(a)) ? b
                                                                                                        : a;
}

template <Scalar Type>
PureFunction findThreeOperandFunction(std::string_view name) {
  if (name == "amd_min3")
    return [](const Word* x) {
      return selectExtremum<Type>(selectExtremum<Type>(x[0], x[1], false), x[2], false);
    };
  if (name == "amd_max3")
    return [](const Word* x) {
      return selectExtremum<Type>(selectExtremum<Type>(x[0], x[1], true), x[2], true);
    };
  return [](const Word* x) {
    const Word upper = selectExtremum<Type>(selectExtremum<Type>(x[0], x[1], true), x[2], false);
    return selectExtremum<Type>(selectExtremum<Type>(x[0], x[1], false), upper, true);
  };
}

} // namespace

PureFunction findMediaFunction(std::string_view name, Scalar type) {
  using enum Scalar;
  if (name == "amd_min3" || name == "amd_max3" || name == "amd_median3")
    return (type == Float ? findThreeOperandFunction<Float>
            : type == Int ? findThreeOperandFunction<Int>
                          : findThreeOperandFunction<UInt>)(name);
  if (name == "amd_bfe")
    return type == Int ? extractAmdBitField<true> : extractAmdBitField<false>;
  static const std::map<std::string_view, PureFunction> kTable = {
      {"amd_pack", packBytes},
      {"amd_unpack0", unpackByte<0>},
      {"amd_unpack1", unpackByte<1>},
      {"amd_unpack2", unpackByte<2>},
      {"amd_unpack3", unpackByte<3>},
      {"amd_bitalign", alignBits<1>},
      {"amd_bytealign", alignBits<8>},
      {"amd_lerp", averageBytes},
      {"amd_sad", addDifferences<8>},
      {"amd_sadhi", addDifferences<8, false, 16>},
      {"amd_sad4", addDifferencesOfFour},
      {"amd_msad", addDifferences<8, true>},
      {"amd_sadw", addDifferences<16>},
      {"amd_sadd", addDifferences<32>},
      {"amd_qsad", addSlidingDifferences<false>},
      {"amd_mqsad", addSlidingDifferences<true>},
      {"amd_bfm", makeFieldMask},
  };
  const auto found = kTable.find(name);
  return found == kTable.end() ? nullptr : found->second;
}

} // namespace clsim

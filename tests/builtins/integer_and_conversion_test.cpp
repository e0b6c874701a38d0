// Tests the conversion and integer built-ins, with MPFR as the reference.

#include "builtins/pure_function.hpp"
#include "tests/builtins/exact_number.hpp"
#include "tests/builtins/samples.hpp"

#include <gtest/gtest.h>

namespace clsim {
namespace {

/// Indexed by Rounding.
constexpr std::array kRoundings = {MPFR_RNDN, MPFR_RNDZ, MPFR_RNDU, MPFR_RNDD};

Word saturateExact(ExactNumber& number, Scalar type, mpfr_rnd_t rounding) {
  const Word mask = makeByteMask(getScalarInfo(type).bytes);
  if (!getScalarInfo(type).isSigned)
    return std::min<Word>(mpfr_get_uj(number.get(), rounding), mask);
  const auto limit = static_cast<std::intmax_t>(mask / 2);
  return static_cast<Word>(std::clamp(mpfr_get_sj(number.get(), rounding), -limit - 1, limit)) & mask;
}

/// Rounds `number` to a multiple of the ULP of `type`, then handles overflow as IEEE 754 specifies.
double roundExactToFloat(ExactNumber& number, Scalar type, mpfr_rnd_t rounding) {
  if (mpfr_regular_p(number.get()) == 0)
    return mpfr_get_d(number.get(), rounding);
  const FloatFormat format = getFloatFormat(type);
  const long ulpExponent =
      std::max<long>(mpfr_get_exp(number.get()) - 1, 1 - format.getBias()) - format.fractionBits;
  mpfr_mul_2si(number.get(), number.get(), -ulpExponent, rounding);
  mpfr_rint(number.get(), number.get(), rounding);
  mpfr_mul_2si(number.get(), number.get(), ulpExponent, rounding);
  const double value = mpfr_get_d(number.get(), rounding);
  const double largest = decodeFloat(type, format.getInfinity() - 1);
  if (std::fabs(value) <= largest)
    return value;
  const bool roundsAwayFromZero = rounding == MPFR_RNDN || rounding == (value < 0 ? MPFR_RNDD : MPFR_RNDU);
  return std::copysign(roundsAwayFromZero ? HUGE_VAL : largest, value);
}

void expectConverts(Scalar from, Scalar to, std::size_t mode) {
  const PureFunction convert = getConversionFunction(from, to, static_cast<Rounding>(mode), true);
  for (const std::vector<Word>& operands : generateOperands({from}, 300)) {
    ExactNumber exact(from, operands[0]);
    const Word expected = getScalarInfo(to).isFloat
                              ? encodeFloat(to, roundExactToFloat(exact, to, kRoundings[mode]))
                              : saturateExact(exact, to, kRoundings[mode]);
    ASSERT_EQ(convert(operands.data()), expected)
        << getScalarInfo(from).name << " " << std::hex << operands[0] << " to " << getScalarInfo(to).name
        << ", mode " << mode;
  }
}

TEST(Conversion, RoundsAndSaturatesAsMpfrDoes) {
  for (const ScalarInfo& from : kScalars)
    for (const ScalarInfo& to : kScalars)
      for (std::size_t mode = 0; mode < kRoundings.size(); ++mode)
        expectConverts(from.scalar, to.scalar, mode);
}

TEST(Conversion, WrapsIntegersWithoutSaturation) {
  const Word minusTwo = toWord(std::int16_t{-2});
  EXPECT_EQ(getConversionFunction(Scalar::Short, Scalar::UChar, Rounding::TowardZero, false)(&minusTwo),
            0xFEU);
  EXPECT_EQ(getConversionFunction(Scalar::Short, Scalar::UInt, Rounding::TowardZero, false)(&minusTwo),
            0xFFFFFFFEU);
}

TEST(Conversion, RoundTripsEveryHalfValue) {
  EXPECT_EQ(decodeHalf(0x3C00), 1);
  EXPECT_EQ(decodeHalf(0x8001), -0x1p-24);
  EXPECT_EQ(decodeHalf(0x7BFF), 65504);
  for (Word bits = 0; bits <= 0xFFFF; ++bits)
    ASSERT_EQ(encodeFloat(Scalar::Half, decodeHalf(bits)), std::isnan(decodeHalf(bits)) ? 0x7E00 : bits);
}

/// Returns (operation(x, y) + addend) / 2^shift, rounded down and saturated.
Word computeExactResult(Scalar type, int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t),
                        const std::vector<Word>& operands, Word addend, unsigned shift) {
  ExactNumber result;
  operation(result.get(), ExactNumber(type, operands[0]).get(), ExactNumber(type, operands[1]).get(),
            MPFR_RNDD);
  mpfr_add(result.get(), result.get(), ExactNumber(type, addend).get(), MPFR_RNDD);
  mpfr_div_2ui(result.get(), result.get(), shift, MPFR_RNDD);
  return saturateExact(result, type, MPFR_RNDD);
}

void expectIntegerFunctions(Scalar type) {
  const unsigned width = 8 * getScalarInfo(type).bytes;
  for (const std::vector<Word>& x : generateOperands({type, type, type}, 300)) {
    const Word high = computeExactResult(type, mpfr_mul, x, 0, width);
    const std::pair<std::string_view, Word> expected[] = {
        {"add_sat", computeExactResult(type, mpfr_add, x, 0, 0)},
        {"sub_sat", computeExactResult(type, mpfr_sub, x, 0, 0)},
        {"hadd", computeExactResult(type, mpfr_add, x, 0, 1)},
        {"rhadd", computeExactResult(type, mpfr_add, x, 1, 1)},
        {"mad_sat", computeExactResult(type, mpfr_mul, x, x[2], 0)},
        {"mul_hi", high},
        {"mad_hi", (high + x[2]) & makeByteMask(getScalarInfo(type).bytes)},
    };
    for (const auto& [name, result] : expected)
      ASSERT_EQ(findIntegerFunction(name, type)(x.data()), result)
          << getScalarInfo(type).name << " " << name << std::hex << " " << x[0] << " " << x[1] << " " << x[2];
  }
}

TEST(Integer, ArithmeticMatchesMpfr) {
  for (const ScalarInfo& type : kScalars)
    if (!type.isFloat)
      expectIntegerFunctions(type.scalar);
}

TEST(Integer, CountsBitsWithinTypeWidth) {
  const auto countBits = [](std::string_view name, Scalar type, Word bits) {
    return findIntegerFunction(name, type)(&bits);
  };
  EXPECT_EQ(countBits("clz", Scalar::Char, 0), 8U);
  EXPECT_EQ(countBits("clz", Scalar::Short, 0x8000), 0U);
  EXPECT_EQ(countBits("clz", Scalar::ULong, 5), 61U);
  EXPECT_EQ(countBits("ctz", Scalar::UShort, 0), 16U);
  EXPECT_EQ(countBits("ctz", Scalar::Int, 40), 3U);
  EXPECT_EQ(countBits("popcount", Scalar::Char, 0xFF), 8U);
}

} // namespace
} // namespace clsim

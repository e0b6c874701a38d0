// Tests the accuracy of the math built-ins against MPFR, and their special values.

#include "builtins/pure_function.hpp"
#include "tests/builtins/exact_number.hpp"
#include "tests/builtins/samples.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <climits>
#include <cstdlib>
#include <deque>
#include <functional>

namespace clsim {
namespace {

constexpr std::array kFloatTypes = {Scalar::Half, Scalar::Float, Scalar::Double};
constexpr mpfr_rnd_t kNearest = MPFR_RNDN;
constexpr double kCorrectlyRoundedUlps = 0.5;

using Operands = std::deque<ExactNumber>;

struct Reference {
  std::string parameters; ///< 'f' for the floating-point type, 'i' for an int.
  std::function<void(mpfr_ptr result, Operands& x)> compute;
};

Reference makeReference(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) {
  return {"f", [=](mpfr_ptr result, Operands& x) { function(result, x[0].get(), kNearest); }};
}

Reference makeReference(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)) {
  return {"ff", [=](mpfr_ptr result, Operands& x) { function(result, x[0].get(), x[1].get(), kNearest); }};
}

Reference makeReference(int (*function)(mpfr_ptr, mpfr_srcptr, long, mpfr_rnd_t)) {
  return {"fi", [=](mpfr_ptr result, Operands& x) {
            function(result, x[0].get(), mpfr_get_si(x[1].get(), kNearest), kNearest);
          }};
}

int computeDegrees(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_const_pi(result, rounding);
  mpfr_div(result, x, result, rounding);
  return mpfr_mul_ui(result, result, 180, rounding);
}

int computeRadians(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_const_pi(result, rounding);
  mpfr_mul(result, x, result, rounding);
  return mpfr_div_ui(result, result, 180, rounding);
}

int computeLogGamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

/// Unlike MPFR's, OpenCL's powr(1, NaN) is NaN.
int computePowr(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
  return mpfr_nan_p(y) != 0 ? mpfr_set(result, y, rounding) : mpfr_powr(result, x, y, rounding);
}

int computeFraction(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  ExactNumber integralPart;
  return mpfr_modf(integralPart.get(), result, x, rounding);
}

void computeLength(mpfr_ptr result, Operands& x) {
  mpfr_set_zero(result, 1);
  for (ExactNumber& lane : x)
    mpfr_fma(result, lane.get(), lane.get(), result, kNearest);
  mpfr_sqrt(result, result, kNearest);
}

struct Function {
  std::string name;
  Reference reference;
  double maxUlps; ///< The specification's error bound for double.

  [[nodiscard]] std::vector<Scalar> getOperandTypes(Scalar type) const {
    std::vector<Scalar> types;
    for (const char parameter : reference.parameters)
      types.push_back(parameter == 'f' ? type : Scalar::Int);
    return types;
  }
};

std::vector<Function> getFunctions() {
  return {
      {"acos", makeReference(mpfr_acos), 4},
      {"acosh", makeReference(mpfr_acosh), 4},
      {"acospi", makeReference(mpfr_acospi), 5},
      {"asin", makeReference(mpfr_asin), 4},
      {"asinh", makeReference(mpfr_asinh), 4},
      {"asinpi", makeReference(mpfr_asinpi), 5},
      {"atan", makeReference(mpfr_atan), 5},
      {"atan2", makeReference(mpfr_atan2), 6},
      {"atan2pi", makeReference(mpfr_atan2pi), 6},
      {"atanh", makeReference(mpfr_atanh), 5},
      {"atanpi", makeReference(mpfr_atanpi), 5},
      {"cbrt", makeReference(mpfr_cbrt), 2},
      {"ceil", makeReference(mpfr_rint_ceil), 0},
      {"cos", makeReference(mpfr_cos), 4},
      {"cosh", makeReference(mpfr_cosh), 4},
      {"cospi", makeReference(mpfr_cospi), 4},
      {"degrees", makeReference(computeDegrees), 2},
      {"erf", makeReference(mpfr_erf), 16},
      {"erfc", makeReference(mpfr_erfc), 16},
      {"exp", makeReference(mpfr_exp), 3},
      {"exp10", makeReference(mpfr_exp10), 3},
      {"exp2", makeReference(mpfr_exp2), 3},
      {"expm1", makeReference(mpfr_expm1), 3},
      {"fdim", makeReference(mpfr_dim), kCorrectlyRoundedUlps},
      {"floor", makeReference(mpfr_rint_floor), 0},
      {"fmod", makeReference(mpfr_fmod), 0},
      {"hypot", makeReference(mpfr_hypot), 4},
      {"ldexp", makeReference(mpfr_mul_2si), kCorrectlyRoundedUlps},
      {"length", {"ffff", computeLength}, 9.5},
      {"lgamma", makeReference(computeLogGamma), 16},
      {"log", makeReference(mpfr_log), 3},
      {"log10", makeReference(mpfr_log10), 3},
      {"log1p", makeReference(mpfr_log1p), 2},
      {"log2", makeReference(mpfr_log2), 3},
      {"modf", makeReference(computeFraction), 0},
      {"pow", makeReference(mpfr_pow), 16},
      {"pown", makeReference(mpfr_pow_si), 16},
      {"powr", makeReference(computePowr), 16},
      {"radians", makeReference(computeRadians), 2},
      {"remainder", makeReference(mpfr_remainder), 0},
      {"rint", makeReference(mpfr_rint_roundeven), 0},
      {"rootn", makeReference(mpfr_rootn_si), 16},
      {"round", makeReference(mpfr_rint_round), 0},
      {"sin", makeReference(mpfr_sin), 4},
      {"sinh", makeReference(mpfr_sinh), 4},
      {"sinpi", makeReference(mpfr_sinpi), 4},
      {"tan", makeReference(mpfr_tan), 5},
      {"tanh", makeReference(mpfr_tanh), 5},
      {"tanpi", makeReference(mpfr_tanpi), 6},
      {"tgamma", makeReference(mpfr_gamma), 16},
      {"trunc", makeReference(mpfr_rint_trunc), 0},
  };
}

unsigned getRandomSampleCount() {
  const char* count = std::getenv("CLSIM_MATH_SAMPLES");
  return count != nullptr ? static_cast<unsigned>(std::stoul(count)) : 1000;
}

struct WorstCase {
  double ulps = 0;
  std::string operands;
};

WorstCase measureWorstError(const Function& function, Scalar type) {
  const PureFunction evaluate = findMathFunction(function.name, type);
  const std::vector<Scalar> types = function.getOperandTypes(type);
  WorstCase worst;
  for (const std::vector<Word>& operands : generateOperands(types, getRandomSampleCount())) {
    Operands exactOperands;
    for (std::size_t index = 0; index < types.size(); ++index)
      exactOperands.emplace_back(types[index], operands[index]);
    ExactNumber exact;
    function.reference.compute(exact.get(), exactOperands);
    const Word result = evaluate(operands.data());
    double ulps = exact.computeUlpError(type, result);
    // OpenCL gives lgamma no error bound. Near its negative zeros, only the absolute error is small.
    if (function.name == "lgamma" && decodeFloat(type, operands[0]) < 0)
      ulps *= std::min(1.0, std::fabs(decodeFloat(type, result)));
    if (ulps <= worst.ulps)
      continue;
    worst = {ulps, fmt::format("{} from", decodeFloat(type, result))};
    for (ExactNumber& operand : exactOperands)
      worst.operands += fmt::format(" {}", mpfr_get_d(operand.get(), kNearest));
  }
  return worst;
}

TEST(Math, StaysWithinSpecifiedUlpBounds) {
  for (const Function& function : getFunctions()) {
    fmt::print("{:10}", function.name);
    for (const Scalar type : kFloatTypes) {
      const WorstCase worst = measureWorstError(function, type);
      fmt::print(" {} {:.3f}", getScalarInfo(type).name, worst.ulps);
      const double maxUlps = type == Scalar::Double ? function.maxUlps : std::min(function.maxUlps, 0.501);
      EXPECT_LE(worst.ulps, maxUlps) << getScalarInfo(type).name << " " << function.name << " gave "
                                     << worst.operands;
    }
    fmt::print("\n");
  }
}

TEST(Math, GivesSameBitsOnEveryHost) {
  Word hash = 0;
  for (const Function& function : getFunctions())
    for (const Scalar type : kFloatTypes)
      for (const std::vector<Word>& operands : generateOperands(function.getOperandTypes(type), 1000))
        hash = mixBits(hash + findMathFunction(function.name, type)(operands.data()));
  EXPECT_EQ(hash, 0x2B65CCF84DDB06E9U);
}

Word evaluateFunction(std::string_view name, Scalar type, std::initializer_list<double> values) {
  std::vector<Word> operands;
  for (const double value : values)
    operands.push_back(encodeFloat(type, value));
  return findMathFunction(name, type)(operands.data());
}

TEST(Math, ReturnsSpecialValuesThatOpenClRequires) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const struct {
    std::string_view name;
    std::initializer_list<double> operands;
    double result;
  } cases[] = {
      {"acospi", {-1}, 1},
      {"asinpi", {1}, 0.5},
      {"atan2pi", {-0.0, -0.0}, -1},
      {"atan2pi", {kInf, -kInf}, 0.75},
      {"atan2pi", {-kInf, kInf}, -0.25},
      {"atanpi", {-kInf}, -0.5},
      {"fract", {-0.0}, -0.0},
      {"fract", {-1.25}, 0.75},
      {"fract", {-kInf}, -0.0},
      {"fract", {kNan}, kNan},
      {"frexp", {-12}, -0.75},
      {"frexp", {kInf}, kInf},
      {"logb", {0}, -kInf},
      {"logb", {-0x1p-24}, -24},
      {"maxmag", {-3, 2}, -3},
      {"maxmag", {-2, 2}, 2},
      {"maxmag", {kNan, 2}, 2},
      {"minmag", {-3, 2}, 2},
      {"minmag", {2, -2}, -2},
      {"minmag", {2, kNan}, 2},
      {"normalize", {-0.0, -0.0, 0, 0, 0}, -0.0},
      {"normalize", {3, 3, 0, 4, 0}, 0.6},
      {"normalize", {-kInf, -kInf, 5, 0, 0}, -1},
      {"normalize", {5, -kInf, 5, 0, 0}, 0},
      {"normalize", {1, 1, kNan, kInf, 0}, kNan},
      {"sign", {-0.0}, -0.0},
      {"sign", {-7}, -1},
      {"sign", {kNan}, 0},
  };
  for (const Scalar type : kFloatTypes)
    for (const auto& [name, operands, result] : cases)
      EXPECT_EQ(evaluateFunction(name, type, operands), encodeFloat(type, result))
          << getScalarInfo(type).name << " " << name << " of " << *operands.begin();
}

TEST(Math, ReturnsCorrectIntegerResults) {
  for (const Scalar type : kFloatTypes) {
    const auto result = [&](std::string_view name, double x) {
      return fromWord<int>(evaluateFunction(name, type, {x}));
    };
    EXPECT_EQ(result("ilogb", 0), INT_MIN);
    EXPECT_EQ(result("ilogb", NAN), INT_MAX);
    EXPECT_EQ(result("ilogb", 0x1p-24), -24);
    EXPECT_EQ(result("frexp.exponent", -12), 4);
    EXPECT_EQ(result("frexp.exponent", INFINITY), 0);
    EXPECT_EQ(result("lgamma.sign", -0.5), -1);
    EXPECT_EQ(result("lgamma.sign", -1.5), 1);
    EXPECT_EQ(result("lgamma.sign", -2), 0);
  }
}

TEST(Math, RemquoGivesSevenBitsOfTheQuotient) {
  for (const Scalar type : kFloatTypes) {
    for (const std::vector<Word>& operands : generateOperands({type, type}, 1000)) {
      long quotient = 0;
      ExactNumber remainder;
      mpfr_remquo(remainder.get(), &quotient, ExactNumber(type, operands[0]).get(),
                  ExactNumber(type, operands[1]).get(), kNearest);
      ASSERT_EQ(fromWord<int>(findMathFunction("remquo.quotient", type)(operands.data())), quotient % 128)
          << decodeFloat(type, operands[0]) << " / " << decodeFloat(type, operands[1]);
    }
  }
}

TEST(Math, NextafterMatchesCLibrary) {
  for (const std::vector<Word>& operands : generateOperands({Scalar::Float, Scalar::Float}, 1000)) {
    const float next = std::nextafter(fromWord<float>(operands[0]), fromWord<float>(operands[1]));
    ASSERT_EQ(findMathFunction("nextafter", Scalar::Float)(operands.data()),
              encodeFloat(Scalar::Float, next));
  }
}

TEST(Math, FractStaysBelowOne) {
  for (const Scalar type : kFloatTypes)
    EXPECT_EQ(evaluateFunction("fract", type, {-decodeFloat(type, 1)}), encodeFloat(type, 1) - 1);
}

TEST(Math, NormalizeNeitherOverflowsNorUnderflows) {
  for (const double scale : {0x1p-1070, 0x1p1020})
    EXPECT_EQ(evaluateFunction("normalize", Scalar::Double, {3 * scale, 3 * scale, 4 * scale, 0, 0}),
              toWord(0.6));
}

} // namespace
} // namespace clsim

// The math built-ins. Each is evaluated in double precision: rounding that result to half or float is almost
// always correct, and only one set of special cases is needed.

#include "builtins/floating_point.hpp"
#include "builtins/pure_function.hpp"

#include <sleef.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

namespace clsim {
namespace {

/// The functions that SLEEF lacks, or implements on a narrower domain. They call only SLEEF's portable
/// functions and the C library functions that IEEE 754 requires to be exact; the results of the others vary
/// by processor.
namespace math {

using std::numbers::inv_sqrtpi;
using std::numbers::ln2;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Above this value, x² + 1 and x² - 1 round to x².
constexpr double kLargeArgument = 0x1p28;
/// Near this value, exp overflows before sinh and cosh do.
constexpr double kHugeExponent = 700;

constexpr auto log = Sleef_cinz_logd1_u10purec;

/// Returns exp(x) / 2 without overflowing in exp(x).
double computeExpOverTwo(double x) {
  const double root = Sleef_cinz_expd1_u10purec(x / 2);
  return root / 2 * root;
}

bool isInteger(double x) {
  return x == std::floor(x);
}

/// Returns a power of two that keeps the squares of a vector's lanes from overflowing or underflowing.
double chooseScale(double x, double y, double z, double w) {
  const double largest = std::max({std::fabs(x), std::fabs(y), std::fabs(z), std::fabs(w)});
  if (largest > 0x1p400)
    return 0x1p-600;
  return largest < 0x1p-400 ? 0x1p600 : 1;
}

double computeScaledLength(double scale, double x, double y, double z, double w) {
  const auto square = [scale](double lane) { return (lane * scale) * (lane * scale); };
  return std::sqrt(square(x) + square(y) + square(z) + square(w));
}

double acosh(double x) {
  return x > kLargeArgument ? log(x) + ln2 : Sleef_cinz_acoshd1_u10purec(x);
}

double asinh(double x) {
  return std::fabs(x) > kLargeArgument ? std::copysign(log(std::fabs(x)) + ln2, x)
                                       : Sleef_cinz_asinhd1_u10purec(x);
}

double cosh(double x) {
  return std::fabs(x) > kHugeExponent ? computeExpOverTwo(std::fabs(x)) : Sleef_cinz_coshd1_u10purec(x);
}

double sinh(double x) {
  return std::fabs(x) > kHugeExponent ? std::copysign(computeExpOverTwo(std::fabs(x)), x)
                                      : Sleef_cinz_sinhd1_u10purec(x);
}

double log1p(double x) {
  return x > 0x1p53 ? log(x) : Sleef_cinz_log1pd1_u10purec(x);
}

// OpenCL fixes the signs of these zeros, and through them those of tanpi's zeros and poles.
double sinpi(double x) {
  const double reduced = std::fmod(x, 2);
  return isInteger(reduced) ? std::copysign(0, x) : Sleef_cinz_sinpid1_u05purec(reduced);
}

double cospi(double x) {
  const double reduced = std::fmod(std::fabs(x), 2);
  return reduced == 0.5 || reduced == 1.5 ? 0 : Sleef_cinz_cospid1_u05purec(reduced);
}

// SLEEF's pow overflows slightly below the largest finite result.
double pow(double x, double y) {
  const double result = Sleef_cinz_powd1_u10purec(x, y);
  if (!std::isinf(result) || std::fabs(y) < 0.5)
    return result;
  const double root = Sleef_cinz_powd1_u10purec(std::fabs(x), y / 2);
  return std::copysign(root * root, result);
}

double powr(double x, double y) {
  const bool indeterminate = y == 0 ? x == 0 || std::isinf(x) : x == 1 && std::isinf(y);
  return x < 0 || std::isunordered(x, y) || indeterminate ? kNan : pow(std::fabs(x), y);
}

double rootn(double x, int n) {
  const bool odd = n % 2 != 0;
  if (n == 0 || (x < 0 && !odd))
    return kNan;
  // The rounding error of 1/n grows with log(x), so multiples of n are removed from the exponent first.
  const int quotient = x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) / n;
  const double root = std::ldexp(pow(std::ldexp(std::fabs(x), -quotient * n), 1.0 / n), quotient);
  return odd ? std::copysign(root, x) : root;
}

double remainder(double x, double y) {
  const double result = std::remainder(x, y);
  return result == 0 ? std::copysign(0, x) : result;
}

// OpenCL requires seven bits of the quotient, but C guarantees only three.
int remquoQuotient(double x, double y) {
  const double divisor = std::fabs(y);
  const double reduced = std::fmod(std::fabs(x), 128 * divisor);
  const double residue = std::remainder(reduced, divisor);
  if (std::isnan(residue))
    return 0;
  const int quotient = static_cast<int>(std::rint(reduced / divisor - residue / divisor)) % 128;
  return std::signbit(x) == std::signbit(y) ? quotient : -quotient;
}

int frexpExponent(double x) {
  return x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) + 1;
}

int ilogb(double x) {
  if (x == 0)
    return std::numeric_limits<int>::min();
  return std::isfinite(x) ? std::ilogb(x) : std::numeric_limits<int>::max();
}

int lgammaSign(double x) {
  if (x > 0 || std::isnan(x))
    return 1;
  if (isInteger(x))
    return 0;
  return isInteger(std::floor(x) / 2) ? 1 : -1;
}

double tgamma(double x) {
  const auto gamma = Sleef_cinz_tgammad1_u10purec;
  if (x < -200 && !isInteger(x))
    return std::copysign(0, lgammaSign(x));
  // SLEEF loses its accuracy as results near the subnormals. Legendre's duplication formula avoids them.
  if (x < -170)
    return gamma(x / 2) * Sleef_cinz_exp2d1_u10purec(x - 1) * inv_sqrtpi * gamma(x / 2 + 0.5);
  return gamma(x);
}

double maxmag(double x, double y) {
  if (std::fabs(x) == std::fabs(y))
    return std::signbit(x) ? y : x;
  return std::fabs(x) > std::fabs(y) || std::isnan(y) ? x : y;
}

double minmag(double x, double y) {
  if (std::fabs(x) == std::fabs(y))
    return std::signbit(x) ? x : y;
  return std::fabs(x) < std::fabs(y) || std::isnan(y) ? x : y;
}

double sign(double x) {
  if (std::isnan(x))
    return 0;
  return x == 0 ? x : std::copysign(1, x);
}

double length(double x, double y, double z, double w) {
  const double scale = chooseScale(x, y, z, w);
  return computeScaledLength(scale, x, y, z, w) / scale;
}

/// Returns one lane of the unit vector along (x, y, z, w).
double normalize(double lane, double x, double y, double z, double w) {
  const double scale = chooseScale(x, y, z, w);
  const double scaled = computeScaledLength(scale, x, y, z, w);
  if (std::isinf(scaled)) {
    const auto direction = [](double value) { return std::copysign(std::isinf(value) ? 1 : 0, value); };
    return direction(lane) / computeScaledLength(1, direction(x), direction(y), direction(z), direction(w));
  }
  return scaled == 0 ? lane : lane * scale / scaled;
}

} // namespace math

using std::numbers::pi;

// In a function's signature, `double` represents the call's floating-point type, and `int` is an OpenCL int.
template <Scalar Type, class Value>
Value decodeOperand(Word bits) {
  if constexpr (std::is_same_v<Value, int>)
    return fromWord<int>(bits);
  else
    return decodeFloat(Type, bits);
}

template <Scalar Type, class Result, class... Parameters>
Word evaluate(Result (*function)(Parameters...), const Word* operands) {
  const Result result = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return function(decodeOperand<Type, Parameters>(operands[Index])...);
  }(std::index_sequence_for<Parameters...>());
  if constexpr (std::is_same_v<std::remove_const_t<Result>, int>)
    return toWord(result);
  else
    return encodeFloat(Type, result);
}

template <auto Function, Scalar Type>
Word evaluateAs(const Word* operands) {
  return evaluate<Type>(+Function, operands);
}

struct MathFunctionRow {
  std::string_view name;
  std::array<PureFunction, 3> byType;
};

/// Builds the table row of the built-in `name`. `Precise` is used for double, and `Fast` for half and float,
/// whose precision hides its error of a few double ULPs.
template <auto Precise, auto Fast = Precise>
constexpr MathFunctionRow makeRow(std::string_view name) {
  return {
      name,
      {evaluateAs<Fast, Scalar::Half>, evaluateAs<Fast, Scalar::Float>, evaluateAs<Precise, Scalar::Double>}};
}

template <Scalar Type>
Word fract(const Word* operands) {
  const double x = decodeFloat(Type, operands[0]);
  if (x == 0 || std::isinf(x))
    return encodeFloat(Type, std::copysign(0, x));
  const Word fraction = encodeFloat(Type, x - std::floor(x));
  return fraction == encodeFloat(Type, 1) ? fraction - 1 : fraction;
}

template <Scalar Type>
Word nextAfter(const Word* operands) {
  constexpr FloatFormat kFormat = getFloatFormat(Type);
  const double from = decodeFloat(Type, operands[0]);
  const double to = decodeFloat(Type, operands[1]);
  if (std::isunordered(from, to))
    return kFormat.getCanonicalNan();
  if (from == to)
    return operands[1];
  if (from == 0)
    return (operands[1] & kFormat.getSignBit()) | 1U;
  return (from < to) == (from > 0) ? operands[0] + 1 : operands[0] - 1;
}

constexpr std::array kMathFunctions = {
    makeRow<Sleef_cinz_acosd1_u10purec, Sleef_cinz_acosd1_u35purec>("acos"),
    makeRow<math::acosh>("acosh"),
    makeRow<[](double x) { return Sleef_cinz_acosd1_u10purec(x) / pi; }>("acospi"),
    makeRow<Sleef_cinz_asind1_u10purec, Sleef_cinz_asind1_u35purec>("asin"),
    makeRow<math::asinh>("asinh"),
    makeRow<[](double x) { return Sleef_cinz_asind1_u10purec(x) / pi; }>("asinpi"),
    makeRow<Sleef_cinz_atand1_u10purec, Sleef_cinz_atand1_u35purec>("atan"),
    makeRow<Sleef_cinz_atan2d1_u10purec, Sleef_cinz_atan2d1_u35purec>("atan2"),
    makeRow<[](double y, double x) { return Sleef_cinz_atan2d1_u10purec(y, x) / pi; }>("atan2pi"),
    makeRow<Sleef_cinz_atanhd1_u10purec>("atanh"),
    makeRow<[](double x) { return Sleef_cinz_atand1_u10purec(x) / pi; }>("atanpi"),
    makeRow<Sleef_cinz_cbrtd1_u10purec, Sleef_cinz_cbrtd1_u35purec>("cbrt"),
    makeRow<[](double x) { return std::ceil(x); }>("ceil"),
    makeRow<Sleef_cinz_cosd1_u10purec, Sleef_cinz_cosd1_u35purec>("cos"),
    makeRow<math::cosh>("cosh"),
    makeRow<math::cospi>("cospi"),
    makeRow<[](double x) { return x * (180 / pi); }>("degrees"),
    makeRow<Sleef_cinz_erfd1_u10purec>("erf"),
    makeRow<Sleef_cinz_erfcd1_u15purec>("erfc"),
    makeRow<Sleef_cinz_expd1_u10purec>("exp"),
    makeRow<Sleef_cinz_exp10d1_u10purec, Sleef_cinz_exp10d1_u35purec>("exp10"),
    makeRow<Sleef_cinz_exp2d1_u10purec, Sleef_cinz_exp2d1_u35purec>("exp2"),
    makeRow<Sleef_cinz_expm1d1_u10purec>("expm1"),
    makeRow<[](double x, double y) { return x <= y ? 0 : x - y; }>("fdim"),
    makeRow<[](double x) { return std::floor(x); }>("floor"),
    makeRow<[](double x, double y) { return std::fmod(x, y); }>("fmod"),
    MathFunctionRow{"fract", {fract<Scalar::Half>, fract<Scalar::Float>, fract<Scalar::Double>}},
    makeRow<[](double x) { return std::ldexp(x, -math::frexpExponent(x)); }>("frexp"),
    makeRow<math::frexpExponent>("frexp.exponent"),
    makeRow<Sleef_cinz_hypotd1_u05purec, Sleef_cinz_hypotd1_u35purec>("hypot"),
    makeRow<math::ilogb>("ilogb"),
    makeRow<[](double x, int exponent) { return std::ldexp(x, exponent); }>("ldexp"),
    makeRow<math::length>("length"),
    makeRow<Sleef_cinz_lgammad1_u10purec>("lgamma"),
    makeRow<math::lgammaSign>("lgamma.sign"),
    makeRow<Sleef_cinz_logd1_u10purec, Sleef_cinz_logd1_u35purec>("log"),
    makeRow<Sleef_cinz_log10d1_u10purec>("log10"),
    makeRow<math::log1p>("log1p"),
    makeRow<Sleef_cinz_log2d1_u10purec, Sleef_cinz_log2d1_u35purec>("log2"),
    makeRow<[](double x) { return std::logb(x); }>("logb"),
    makeRow<math::maxmag>("maxmag"),
    makeRow<math::minmag>("minmag"),
    makeRow<[](double x) { return std::copysign(std::isinf(x) ? 0 : x - std::trunc(x), x); }>("modf"),
    MathFunctionRow{"nextafter",
                    {nextAfter<Scalar::Half>, nextAfter<Scalar::Float>, nextAfter<Scalar::Double>}},
    makeRow<math::normalize>("normalize"),
    makeRow<math::pow>("pow"),
    makeRow<[](double x, int n) { return math::pow(x, n); }>("pown"),
    makeRow<math::powr>("powr"),
    makeRow<[](double x) { return x * (pi / 180); }>("radians"),
    makeRow<math::remainder>("remainder"),
    makeRow<math::remquoQuotient>("remquo.quotient"),
    makeRow<[](double x) { return std::rint(x); }>("rint"),
    makeRow<math::rootn>("rootn"),
    makeRow<[](double x) { return std::round(x); }>("round"),
    makeRow<math::sign>("sign"),
    makeRow<Sleef_cinz_sind1_u10purec, Sleef_cinz_sind1_u35purec>("sin"),
    makeRow<math::sinh>("sinh"),
    makeRow<math::sinpi>("sinpi"),
    makeRow<Sleef_cinz_tand1_u10purec, Sleef_cinz_tand1_u35purec>("tan"),
    makeRow<Sleef_cinz_tanhd1_u10purec, Sleef_cinz_tanhd1_u35purec>("tanh"),
    makeRow<[](double x) { return math::sinpi(x) / math::cospi(x); }>("tanpi"),
    makeRow<math::tgamma>("tgamma"),
    makeRow<[](double x) { return std::trunc(x); }>("trunc"),
};

} // namespace

PureFunction findMathFunction(std::string_view name, Scalar type) {
  const auto* found = std::ranges::find(kMathFunctions, name, &MathFunctionRow::name);
  if (found == kMathFunctions.end() || !getScalarInfo(type).isFloat)
    return nullptr;
  return found->byType[static_cast<std::size_t>(type) - static_cast<std::size_t>(Scalar::Half)];
}

} // namespace clsim

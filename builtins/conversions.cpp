// The `convert_*` built-ins, for every pair of scalar types and every rounding mode.

#include "builtins/floating_point.hpp"
#include "builtins/pure_function.hpp"
#include "builtins/wide_integer.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace clsim {
namespace {

double roundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::NearestEven:
    return std::rint(value);
  case Rounding::TowardPositive:
    return std::ceil(value);
  case Rounding::TowardNegative:
    return std::floor(value);
  case Rounding::TowardZero:
    break;
  }
  return std::trunc(value);
}

Word convertFloatToInteger(double value, Scalar to, Rounding rounding) {
  if (std::isnan(value))
    return 0;
  return saturateTo(to,
                    static_cast<WideInteger>(std::clamp(roundToIntegral(value, rounding), -0x1p64, 0x1p64)));
}

template <Scalar From, Scalar To, Rounding Mode>
Word convertRounding(const Word* operands) {
  if constexpr (!getScalarInfo(From).isFloat) {
    const WideInteger value = decodeInteger(From, operands[0]);
    return roundToFloat(To, value < 0, static_cast<std::uint64_t>(value < 0 ? -value : value), 0, Mode);
  } else if constexpr (getScalarInfo(To).isFloat) {
    return roundToFloat(To, decodeFloat(From, operands[0]), Mode);
  } else {
    return convertFloatToInteger(decodeFloat(From, operands[0]), To, Mode);
  }
}

template <Scalar From, Scalar To, bool Saturate>
Word convertInteger(const Word* operands) {
  const WideInteger value = decodeInteger(From, operands[0]);
  return Saturate ? saturateTo(To, value) : wrapTo(To, value);
}

/// Between integer types, the variants are wrapping and saturating. Otherwise there is one for each Rounding.
using ConversionVariants = std::array<PureFunction, 4>;

template <Scalar From, Scalar To>
constexpr ConversionVariants makeVariants() {
  using enum Rounding;
  if constexpr (getScalarInfo(From).isFloat || getScalarInfo(To).isFloat)
    return {convertRounding<From, To, NearestEven>, convertRounding<From, To, TowardZero>,
            convertRounding<From, To, TowardPositive>, convertRounding<From, To, TowardNegative>};
  else
    return {convertInteger<From, To, false>, convertInteger<From, To, true>};
}

constexpr std::size_t kScalarTypeCount = kScalars.size();

constexpr auto kConversions = []<std::size_t... Pair>(std::index_sequence<Pair...>) {
  return std::array<ConversionVariants, sizeof...(Pair)>{
      makeVariants<kScalars[Pair / kScalarTypeCount].scalar, kScalars[Pair % kScalarTypeCount].scalar>()...};
}(std::make_index_sequence<kScalarTypeCount * kScalarTypeCount>());

} // namespace

PureFunction getConversionFunction(Scalar from, Scalar to, Rounding rounding, bool saturate) {
  const ConversionVariants& variants =
      kConversions[static_cast<std::size_t>(from) * kScalarTypeCount + static_cast<std::size_t>(to)];
  if (getScalarInfo(from).isFloat || getScalarInfo(to).isFloat)
    return variants[static_cast<std::size_t>(rounding)];
  return variants[saturate ? 1 : 0];
}

} // namespace clsim

#include "features/check/domain.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"
#include "simulator/report/buffer_view.hpp"

#include <algorithm>
#include <cmath>

namespace clsim {
namespace {

std::vector<Real> getFloatBoundaries(const Domain& domain) {
  const FloatFormat floatLayout = getFloatFormat(domain.type);
  const auto decode = [&](Word bits) { return decodeReal(domain.type, bits); };
  return {0.5,
          -0.0,
          decode(floatLayout.getCanonicalNan()),
          decode(floatLayout.getInfinity()),
          -decode(floatLayout.getInfinity()),
          decode(floatLayout.getSmallestNormal()),
          decode(1),
          -0.5,
          2,
          256,
          1e-3,
          1e10};
}

std::vector<Real> getIntegerBoundaries(const Domain& domain) {
  std::vector<Real> boundaryValues{2, 3, domain.getMax() - 1, domain.getMin() + 1, 4, 5, 7, 8, -2};
  for (const Real size : {32, 16, 64, 256, 128, 1024})
    boundaryValues.insert(boundaryValues.end(), {size + 1, size, size - 1});
  boundaryValues.insert(boundaryValues.end(), {6, 12, 48, 96, 100, 1000, 65536, 1U << 24U, 1U << 30U});
  constexpr unsigned kMaxEnumeratedRange = 64;
  if (domain.getMax() - domain.getMin() <= kMaxEnumeratedRange)
    for (unsigned step = 0; step <= kMaxEnumeratedRange; ++step)
      boundaryValues.push_back(domain.getMin() + step);
  return boundaryValues;
}

} // namespace

Real decodeReal(Scalar type, Word bits) {
  const ScalarInfo& scalar = getScalarInfo(type);
  if (scalar.isFloat)
    return decodeFloat(type, bits);
  return scalar.isSigned ? static_cast<Real>(signExtend(bits, scalar.bytes))
                         : static_cast<Real>(bits & makeByteMask(scalar.bytes));
}

Real Domain::getMin() const {
  return bounds ? bounds->first : isFloat() ? -getMax() : static_cast<Real>(getMinValue(type));
}

Real Domain::getMax() const {
  if (!isFloat())
    return bounds ? bounds->second - 1 : static_cast<Real>(getMaxValue(type));
  const FloatFormat floatLayout = getFloatFormat(type);
  const Word end =
      bounds ? encodeFloat(type, static_cast<double>(bounds->second)) : floatLayout.getInfinity();
  const bool isPositive = !bounds || bounds->second > 0;
  return decodeReal(type, isPositive ? end - 1 : (end | floatLayout.getSignBit()) + 1);
}

Real Domain::clamp(Real value) const {
  return std::clamp(value, getMin(), getMax());
}

std::optional<Word> Domain::encode(Real value) const {
  constexpr Real kMaxMagnitude = 0x1p100;
  if (!isFloat() && !(std::abs(value) < kMaxMagnitude))
    return std::nullopt;
  const Word bits = isFloat() ? encodeFloat(type, static_cast<double>(value))
                              : wrapTo(type, static_cast<WideInteger>(std::round(value)));
  const Real rounded = decodeReal(type, bits);
  return !bounds || (rounded >= bounds->first && rounded < bounds->second) ? std::optional(bits)
                                                                           : std::nullopt;
}

std::string Domain::format(Real value) const {
  const Scalar widestType = isFloat() ? type : value < 0 ? Scalar::Long : Scalar::ULong;
  return clsim::formatNumber(ScalarValue{widestType, Domain{widestType}.encode(value).value_or(0)});
}

std::vector<Real> Domain::getBoundaryValues(const std::vector<Real>& nearbySizes) const {
  std::vector<Real> candidates{0, 1, -1, getMax(), getMin()};
  for (const Real size : nearbySizes)
    candidates.insert(candidates.end(), {size - 1, size + 1, size, std::floor(size / 2), 2 * size});
  std::ranges::copy(isFloat() ? getFloatBoundaries(*this) : getIntegerBoundaries(*this),
                    std::back_inserter(candidates));
  std::vector<Word> visited;
  std::vector<Real> inRange;
  for (const Real value : candidates)
    if (const std::optional<Word> bits = encode(value); bits && std::ranges::count(visited, *bits) == 0)
      inRange.push_back(decodeReal(type, visited.emplace_back(*bits)));
  return inRange;
}

} // namespace clsim

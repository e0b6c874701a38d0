#include "simulator/report/buffer_view.hpp"

#include "core/format.hpp"

#include <cmath>
#include <cstring>

#include <fmt/core.h>

namespace clsim {

double ScalarValue::real() const {
  switch (scalar) {
  case Scalar::Half:
    return static_cast<double>(fromWord<_Float16>(bits));
  case Scalar::Float:
    return fromWord<float>(bits);
  case Scalar::Double:
    return fromWord<double>(bits);
  default:
    return getScalarInfo(scalar).isSigned ? static_cast<double>(signExtend(bits, getScalarInfo(scalar).bytes))
                                          : static_cast<double>(bits);
  }
}

std::string formatNumber(const ScalarValue& number) {
  const ScalarInfo& type = getScalarInfo(number.scalar);
  if (number.poison)
    return "?";
  if (!type.isFloat)
    return type.isSigned ? std::to_string(signExtend(number.bits, type.bytes)) : std::to_string(number.bits);
  const double doubleValue = number.real();
  if (std::isnan(doubleValue))
    return "nan";
  // The shortest digits of a large float would look like a different integer: 123456790 for 123456792.
  const bool isInteger = doubleValue == std::trunc(doubleValue) && std::abs(doubleValue) < 1e16;
  return number.scalar == Scalar::Double || isInteger ? fmt::format("{}", doubleValue)
                                                      : fmt::format("{}", static_cast<float>(doubleValue));
}

BufferView BufferView::fromBytes(std::string name, TypeRef type, std::vector<std::byte> bytes) {
  const auto ownedBytes = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  std::vector<Component> parts = getComponents(*type);
  return {.name = std::move(name),
          .type = std::move(type),
          .parts = std::move(parts),
          .bytes = *ownedBytes,
          .owner = ownedBytes};
}

ScalarValue BufferView::operator[](std::uint64_t index) const {
  const Component& part = parts[index % parts.size()];
  const std::uint64_t offset = index / parts.size() * type->size + part.offset;
  const unsigned width = getScalarInfo(part.scalar).bytes;
  ScalarValue number{.scalar = part.scalar, .poison = anyPoison && anyPoison(offset, width)};
  std::memcpy(&number.bits, &bytes[offset], width);
  return number;
}

std::string BufferView::getComponentName(std::uint64_t index) const {
  return fmt::format("{}[{}]{}", name, index / parts.size(), parts[index % parts.size()].path);
}

ExpectedValue ExpectedValue::withTolerance(const ScalarValue& number, double tolerance) {
  const double magnitude = std::abs(number.real());
  return {number, std::isfinite(magnitude) ? tolerance * std::max(magnitude, 1.0) : 0};
}

ExpectedValue::MatchKind ExpectedValue::compareWith(const ScalarValue& actual) const {
  if (!number || *number == actual)
    return MatchKind::Exact;
  if (number->poison || actual.poison)
    return actual.poison ? MatchKind::Undefined : MatchKind::Mismatch;
  const double expected = number->real();
  const double value = actual.real();
  // Integers beyond 2^53 that differ may be equal as doubles.
  const bool isEqual = getScalarInfo(number->scalar).isFloat &&
                       (expected == value || (std::isnan(expected) && std::isnan(value)));
  return isEqual || (absoluteTolerance > 0 && std::abs(value - expected) <= absoluteTolerance)
             ? MatchKind::Exact
             : MatchKind::Mismatch;
}

std::string describeMismatches(const BufferView& actual, std::uint64_t expectedCount,
                               const std::function<ExpectedValue(std::uint64_t index)>& getExpected) {
  constexpr std::uint64_t kMaxListedCount = 8;
  if (expectedCount != actual.size())
    return fmt::format("'{}' has {}, but {} expected\n", actual.name, formatCount(actual.size(), "value"),
                       expectedCount == 1 ? "1 was" : fmt::format("{} were", expectedCount));
  std::uint64_t mismatchCount = 0;
  std::string lines;
  for (std::uint64_t i = 0; i < expectedCount; ++i)
    if (const ExpectedValue expected = getExpected(i);
        expected.compareWith(actual[i]) != ExpectedValue::MatchKind::Exact &&
        ++mismatchCount <= kMaxListedCount)
      lines += fmt::format("  {}: expected {}, actual {}\n", actual.getComponentName(i),
                           formatNumber(*expected.number), formatNumber(actual[i]));
  if (mismatchCount == 0)
    return "";
  return fmt::format("'{}' differs in {} of {}:\n{}{}", actual.name, mismatchCount,
                     formatCount(expectedCount, "value"), lines,
                     mismatchCount > kMaxListedCount ? "  ...\n" : "");
}

} // namespace clsim

#pragma once

// The scalar semantics of arithmetic checks and atomic operations, for the fast path and the slow path.

#include "core/operations.hpp"

#include <algorithm>
#include <limits>

namespace clsim {

template <class T>
constexpr bool overflows(ArithmeticCheck check, T left, T right) {
  T result{};
  switch (check) {
  case ArithmeticCheck::Add:
    return __builtin_add_overflow(left, right, &result);
  case ArithmeticCheck::Subtract:
    return __builtin_sub_overflow(left, right, &result);
  default:
    return __builtin_mul_overflow(left, right, &result);
  }
}

/// Returns whether `value`, truncated toward zero, is representable in the integer type `target`.
constexpr bool fitsInteger(double value, Scalar target) {
  const unsigned magnitudeBits = 8 * getScalarInfo(target).bytes - (getScalarInfo(target).isSigned ? 1 : 0);
  const double limit = 2 * static_cast<double>(Word{1} << (magnitudeBits - 1));
  const double lowerLimit = getScalarInfo(target).isSigned ? -limit : 0;
  return value < limit && (value >= lowerLimit || value > lowerLimit - 1);
}

/// Returns whether a CheckArithmetic operation must report the operands `left` and `right`.
constexpr bool isArithmeticViolation(ArithmeticCheck check, Scalar type, Scalar target, Word left,
                                     Word right) {
  const unsigned bytes = getScalarInfo(type).bytes;
  if (check == ArithmeticCheck::FloatToInteger)
    return !fitsInteger(bytes == 4 ? fromWord<float>(left) : fromWord<double>(left), target);
  if (check == ArithmeticCheck::Divide || check == ArithmeticCheck::Remainder)
    return right == 0 || (getScalarInfo(type).isSigned && right == makeByteMask(bytes) &&
                          left == Word{1} << (8 * bytes - 1));
  switch (bytes) {
  case 1:
    return overflows(check, fromWord<std::int8_t>(left), fromWord<std::int8_t>(right));
  case 2:
    return overflows(check, fromWord<std::int16_t>(left), fromWord<std::int16_t>(right));
  case 4:
    return overflows(check, fromWord<std::int32_t>(left), fromWord<std::int32_t>(right));
  default:
    return overflows(check, fromWord<std::int64_t>(left), fromWord<std::int64_t>(right));
  }
}

/// Returns the value that a floating-point atomic stores. As in `fmin` and `fmax`, Min and Max prefer a
/// number to a NaN.
template <class Real, class Bits>
constexpr Word computeFloatAtomic(AtomicKind kind, Word oldBits, Word operandBits) {
  const auto old = std::bit_cast<Real>(static_cast<Bits>(oldBits));
  const auto operand = std::bit_cast<Real>(static_cast<Bits>(operandBits));
  if (kind == AtomicKind::Min || kind == AtomicKind::Max)
    return __builtin_isnan(old) || (kind == AtomicKind::Min ? operand < old : operand > old) ? operandBits
                                                                                             : oldBits;
  const Real result = kind == AtomicKind::Add ? old + operand : old - operand;
  return std::bit_cast<Bits>(__builtin_isnan(result) ? std::numeric_limits<Real>::quiet_NaN() : result);
}

Word computeHalfAtomic(AtomicKind kind, Word oldBits, Word operandBits) noexcept;

/// Returns the value that an atomic operation stores, given the `old` value.
constexpr Word computeAtomicResult(AtomicKind kind, Scalar type, Word old, Word operand, Word expected) {
  if (type == Scalar::Half && kind >= AtomicKind::Add)
    return computeHalfAtomic(kind, old, operand);
  if (getScalarInfo(type).isFloat && kind >= AtomicKind::Add)
    return type == Scalar::Float ? computeFloatAtomic<float, std::uint32_t>(kind, old, operand)
                                 : computeFloatAtomic<double, Word>(kind, old, operand);
  const unsigned bytes = getScalarInfo(type).bytes;
  const bool isLess =
      getScalarInfo(type).isSigned ? signExtend(operand, bytes) < signExtend(old, bytes) : operand < old;
  switch (kind) {
  case AtomicKind::Load:
    return old;
  case AtomicKind::Store:
  case AtomicKind::Exchange:
    return operand;
  case AtomicKind::CompareExchange:
    return old == expected ? operand : old;
  case AtomicKind::Add:
    return (old + operand) & makeByteMask(bytes);
  case AtomicKind::Subtract:
    return (old - operand) & makeByteMask(bytes);
  case AtomicKind::And:
    return old & operand;
  case AtomicKind::Or:
    return old | operand;
  case AtomicKind::Xor:
    return old ^ operand;
  case AtomicKind::Min:
    return isLess ? operand : old;
  case AtomicKind::Max:
    return isLess ? old : operand;
  }
  return old;
}

} // namespace clsim

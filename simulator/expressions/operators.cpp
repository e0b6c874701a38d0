#include "simulator/expressions/operators.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <cmath>
#include <compare>
#include <optional>

#include <fmt/core.h>

namespace clsim {
namespace {

WideInteger toWideInteger(const ScalarValue& number) {
  return decodeInteger(number.scalar, number.bits);
}

ScalarValue makeWrapped(Scalar scalar, Word bits, bool isPoison) {
  return {scalar, bits & makeByteMask(getScalarInfo(scalar).bytes), isPoison};
}

/// Returns the type of C's usual arithmetic conversions. Scalar lists the types in the order of their rank.
Scalar getCommonType(Scalar left, Scalar right = Scalar::Int) {
  return std::max({left, right, Scalar::Int});
}

std::optional<bool> applyComparison(std::string_view operation, std::partial_ordering order) {
  if (operation == "==" || operation == "!=")
    return std::is_eq(order) == (operation == "==");
  if (operation == "<" || operation == "<=")
    return operation == "<" ? std::is_lt(order) : std::is_lteq(order);
  if (operation == ">" || operation == ">=")
    return operation == ">" ? std::is_gt(order) : std::is_gteq(order);
  return std::nullopt;
}

/// Applies `operation` in double precision, which is enough that rounding the result to float or half gives
/// the correctly rounded value.
double applyToFloats(std::string_view operation, double left, double right) {
  switch (operation[0]) {
  case '+':
    return left + right;
  case '-':
    return left - right;
  case '*':
    return left * right;
  case '/':
    return left / right;
  default:
    throw InputError(fmt::format("the operands of {} must be integers", quote(operation)));
  }
}

WideInteger applyToIntegers(std::string_view operation, WideInteger left, WideInteger right) {
  switch (operation[0]) {
  case '+':
    return left + right;
  case '-':
    return left - right;
  case '*': {
    const Word product = static_cast<Word>(left) * static_cast<Word>(right);
    return product;
  }
  case '&':
    return left & right;
  case '|':
    return left | right;
  case '^':
    return left ^ right;
  default:
    if (right == 0)
      throw InputError("division by zero");
    return operation == "/" ? left / right : left % right;
  }
}

ScalarValue applyShift(std::string_view operation, const ScalarValue& left, const ScalarValue& right) {
  if (getScalarInfo(left.scalar).isFloat || getScalarInfo(right.scalar).isFloat)
    throw InputError(fmt::format("the operands of {} must be integers", quote(operation)));
  const Scalar type = getCommonType(left.scalar);
  const Word shiftCount = right.bits & (8 * getScalarInfo(type).bytes - 1);
  const WideInteger value = toWideInteger(left);
  return makeWrapped(type,
                     operation == "<<" ? static_cast<Word>(value) << shiftCount
                                       : static_cast<Word>(value >> shiftCount),
                     left.poison || right.poison);
}

} // namespace

ScalarValue convertScalar(const ScalarValue& number, Scalar target) {
  if (number.scalar == target || number.poison)
    return {target, number.poison ? 0 : number.bits, number.poison};
  if (getScalarInfo(target).isFloat)
    return {target, encodeFloat(target, number.real())};
  if (!getScalarInfo(number.scalar).isFloat)
    return makeWrapped(target, static_cast<Word>(toWideInteger(number)), false);
  const double truncated = std::trunc(number.real());
  const double limit = std::ldexp(
      1, static_cast<int>(8 * getScalarInfo(target).bytes - (getScalarInfo(target).isSigned ? 1 : 0)));
  if (std::isnan(truncated) || truncated >= limit ||
      truncated < (getScalarInfo(target).isSigned ? -limit : 0))
    throw InputError(
        fmt::format("{} does not fit in '{}'", formatNumber(number), getScalarInfo(target).name));
  return makeWrapped(target, static_cast<Word>(static_cast<WideInteger>(truncated)), false);
}

ScalarValue applyUnary(std::string_view operation, const ScalarValue& operand) {
  if (operation == "!")
    return makeBoolean(operand.real() == 0, operand.poison);
  if (operation == "~" && getScalarInfo(operand.scalar).isFloat)
    throw InputError("the operand of '~' must be an integer");
  const ScalarValue minusOne = makeWrapped(Scalar::Int, ~Word{0}, false);
  return applyBinary(operation == "~" ? "^" : "*", operand, operation == "+" ? makeBoolean(true) : minusOne);
}

ScalarValue applyBinary(std::string_view operation, const ScalarValue& left, const ScalarValue& right) {
  if (operation == "<<" || operation == ">>")
    return applyShift(operation, left, right);
  const Scalar type = getCommonType(left.scalar, right.scalar);
  const ScalarValue first = convertScalar(left, type);
  const ScalarValue second = convertScalar(right, type);
  const bool isPoison = left.poison || right.poison;
  const bool isFloat = getScalarInfo(type).isFloat;
  if (const std::optional<bool> result =
          applyComparison(operation, isFloat ? first.real() <=> second.real()
                                             : toWideInteger(first) <=> toWideInteger(second)))
    return makeBoolean(*result, isPoison);
  if (isPoison)
    return {type, 0, true};
  if (isFloat)
    return {type, encodeFloat(type, applyToFloats(operation, first.real(), second.real()))};
  return makeWrapped(
      type, static_cast<Word>(applyToIntegers(operation, toWideInteger(first), toWideInteger(second))),
      false);
}

} // namespace clsim

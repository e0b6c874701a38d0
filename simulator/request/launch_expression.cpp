#include "simulator/request/launch_expression.hpp"

#include "simulator/expressions/operators.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = Expression::Kind;

/// Returns a name such as "global.x", "size.y" or "weights[2]"; empty for any other expression.
std::string getTermName(const Expression& expression) {
  if (expression.kind == Kind::Name)
    return expression.text;
  const bool isElement = expression.text == "[" && expression.operands[1].kind == Kind::Number;
  const std::string baseName =
      expression.kind == Kind::Member || isElement ? getTermName(expression.operands[0]) : "";
  if (baseName.empty())
    return "";
  return isElement ? fmt::format("{}[{}]", baseName, formatNumber(expression.operands[1].number))
                   : fmt::format("{}.{}", baseName, expression.text);
}

Term resolveTerm(const std::string& name, const KernelSignature& kernel) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].kind != Parameter::Kind::Value)
      continue;
    const std::vector<Component> parts = getComponents(*kernel.parameters[i].type);
    for (std::size_t part = 0; part < parts.size(); ++part)
      if (names.emplace_back(kernel.parameters[i].name + parts[part].path) == name)
        return {Term::Kind::Argument, i, part};
  }
  for (const auto& [size, kind] : {std::pair("global", Term::Kind::Global),
                                   {"local", Term::Kind::Local},
                                   {"groups", Term::Kind::Groups}}) {
    if (names.emplace_back(size) == name)
      return {kind, 0, Term::kAllDimensions};
    for (std::uint64_t d = 0; d < 3; ++d)
      if (fmt::format("{}.{}", size, "xyz"[d]) == name)
        return {kind, 0, d};
  }
  throw InputError(fmt::format("{} is neither a size nor a scalar argument of '{}'; {}", quote(name),
                               kernel.name, suggestAlternatives(name, names)));
}

constexpr double kMaxExactMagnitude = 0x1p62;

/// Converts `number` to `long`, or to `double` if it is a float or would not fit.
ScalarValue widenNumber(const ScalarValue& number) {
  const bool isSmallInteger =
      !getScalarInfo(number.scalar).isFloat && std::abs(number.real()) < kMaxExactMagnitude;
  return convertScalar(number, isSmallInteger ? Scalar::Long : Scalar::Double);
}

ScalarValue applyWithoutWrapping(const std::string& operation, const ScalarValue& left,
                                 const ScalarValue& right) {
  if (operation == "<<")
    return applyWithoutWrapping("*", left, {Scalar::Long, Word{1} << std::min<Word>(right.bits, 62)});
  if (operation == "*" && std::abs(left.real() * right.real()) >= kMaxExactMagnitude)
    return applyBinary(operation, convertScalar(left, Scalar::Double), right);
  return widenNumber(applyBinary(operation, left, right));
}

ScalarValue getSizeValue(const NDRange& range, const Term& term) {
  const Size3 size = term.kind == Term::Kind::Global  ? range.global
                     : term.kind == Term::Kind::Local ? range.local
                                                      : range.getGroupCounts();
  return {Scalar::ULong, term.index == Term::kAllDimensions ? getVolume(size) : size[term.index]};
}

} // namespace

LaunchExpression::LaunchExpression(std::string_view text, const KernelSignature& kernel)
    : LaunchExpression(parseExpression(text), kernel) {}

LaunchExpression::LaunchExpression(const Expression& parsed, const KernelSignature& kernel)
    : kind_(parsed.kind), operation_(parsed.text), number_(parsed.number) {
  if (const std::string name = getTermName(parsed); !name.empty()) {
    kind_ = Kind::Name;
    term_ = resolveTerm(name, kernel);
    return;
  }
  const bool accessesMemory =
      kind_ == Kind::Unary ? operation_ == "*" || operation_ == "&" : operation_ == "[" || operation_ == "@";
  if (accessesMemory || kind_ == Kind::Call || kind_ == Kind::Member || kind_ == Kind::Cast)
    throw InputError("only numbers, scalar arguments, sizes and C's operators on numbers can be used here");
  for (const Expression& operand : parsed.operands)
    operands_.push_back(LaunchExpression(operand, kernel));
}

ScalarValue LaunchExpression::evaluate(const NDRange& range, const ArgumentLookup& getArgument) const {
  const auto evaluateOperand = [&](std::size_t index) {
    return operands_[index].evaluate(range, getArgument);
  };
  const auto isTrue = [&](std::size_t index) { return evaluateOperand(index).real() != 0; };
  switch (kind_) {
  case Kind::Name:
    return widenNumber(term_.kind == Term::Kind::Argument ? getArgument(term_) : getSizeValue(range, term_));
  case Kind::Unary:
    return widenNumber(applyUnary(operation_, evaluateOperand(0)));
  case Kind::Conditional:
    return evaluateOperand(isTrue(0) ? 1 : 2);
  case Kind::Binary:
    if (operation_ == "&&" || operation_ == "||")
      return widenNumber(makeBoolean(operation_ == "&&" ? isTrue(0) && isTrue(1) : isTrue(0) || isTrue(1)));
    return applyWithoutWrapping(operation_, evaluateOperand(0), evaluateOperand(1));
  default:
    return widenNumber(number_);
  }
}

std::uint64_t LaunchExpression::evaluateLength(const NDRange& range,
                                               const ArgumentLookup& getArgument) const {
  const ScalarValue value = evaluate(range, getArgument);
  if (value.scalar != Scalar::Long || value.real() < 1)
    throw InputError(fmt::format("a length must be a positive integer, but this one evaluates to {}",
                                 formatNumber(value)));
  return value.bits;
}

bool LaunchExpression::isSatisfied(const NDRange& range, const ArgumentLookup& getArgument) const {
  try {
    return evaluate(range, getArgument).real() != 0;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<Term> LaunchExpression::getTerms() const {
  std::vector<Term> result;
  if (kind_ == Kind::Name)
    result.push_back(term_);
  for (const LaunchExpression& operand : operands_)
    std::ranges::copy(operand.getTerms(), std::back_inserter(result));
  return result;
}

std::vector<LaunchExpression> LaunchExpression::getConjuncts() const {
  if (kind_ != Kind::Binary || operation_ != "&&")
    return {*this};
  std::vector<LaunchExpression> result = operands_[0].getConjuncts();
  std::ranges::move(operands_[1].getConjuncts(), std::back_inserter(result));
  return result;
}

std::vector<LaunchExpression> LaunchExpression::getSubexpressions() const {
  std::vector<LaunchExpression> result{*this};
  for (const LaunchExpression& operand : operands_)
    std::ranges::move(operand.getSubexpressions(), std::back_inserter(result));
  return result;
}

} // namespace clsim

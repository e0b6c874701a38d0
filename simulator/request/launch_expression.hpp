#pragma once

// Evaluates buffer lengths and `--require` conditions over a launch's sizes and scalar arguments.

#include "core/nd_range.hpp"
#include "core/signature.hpp"
#include "simulator/expressions/expression.hpp"

#include <functional>

namespace clsim {

/// One scalar of a launch: a size, or a component of an argument.
struct Term {
  enum class Kind : std::uint8_t { Global, Local, Groups, Argument };
  static constexpr std::uint64_t kAllDimensions = 3;

  Kind kind = Kind::Argument;
  std::size_t parameter = 0;
  /// A size's dimension, or the index of a scalar among the components of all of an argument's elements.
  std::uint64_t index = 0;

  friend auto operator<=>(const Term&, const Term&) = default;
};

/// A length or a requirement: an expression of the scalar arguments and of `global`, `local` and `groups`.
/// Its integers are unbounded and signed, so `n <= global` is true for a negative `n`, and no product wraps.
class LaunchExpression {
public:
  /// Returns the value of a term of Kind::Argument.
  using ArgumentLookup = std::function<ScalarValue(const Term&)>;

  /// Throws InputError if `text` is malformed, or has a name that `kernel` lacks.
  LaunchExpression(std::string_view text, const KernelSignature& kernel);

  /// Returns the expression's value for a launch. Throws InputError, as does evaluateLength(), on an error
  /// such as a division by zero.
  [[nodiscard]] ScalarValue evaluate(const NDRange& range, const ArgumentLookup& getArgument) const;
  [[nodiscard]] std::uint64_t evaluateLength(const NDRange& range, const ArgumentLookup& getArgument) const;
  /// Whether the expression evaluates to non-zero. False if the evaluation fails.
  [[nodiscard]] bool isSatisfied(const NDRange& range, const ArgumentLookup& getArgument) const;

  [[nodiscard]] std::vector<Term> getTerms() const;
  /// Returns the operands of its top-level `&&` operators, or else the expression itself.
  [[nodiscard]] std::vector<LaunchExpression> getConjuncts() const;
  /// Returns the expression itself and all its subexpressions.
  [[nodiscard]] std::vector<LaunchExpression> getSubexpressions() const;

private:
  LaunchExpression(const Expression& parsed, const KernelSignature& kernel);

  Expression::Kind kind_ = Expression::Kind::Number;
  std::string operation_;
  std::vector<LaunchExpression> operands_;
  ScalarValue number_;
  Term term_;
};

} // namespace clsim

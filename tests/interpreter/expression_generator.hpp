#pragma once

// Random OpenCL C expressions, for the kernel generator.

#include "core/data_type.hpp"
#include "core/random.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// A scalar or vector type.
struct ValueType {
  Scalar scalar = Scalar::Int;
  unsigned laneCount = 1;

  [[nodiscard]] std::string getName() const;
};

/// An expression that can be read and assigned.
struct Lvalue {
  std::string text;
  TypeRef type;
};

/// A function without side effects.
struct HelperFunction {
  std::string name;
  TypeRef result;
  std::vector<TypeRef> parameters;
};

/// Generates random expressions without side effects, and without undefined or unspecified behavior.
class ExpressionGenerator {
public:
  explicit ExpressionGenerator(Random& random) : random_(random) {}

  /// The variables and functions that expressions may use. Every variable is initialized.
  std::vector<Lvalue> variables;
  std::vector<HelperFunction> helpers;
  bool prefersLiterals = false; ///< Clang folds literals, so they produce different IR than variables.

  ValueType chooseIntegerType();
  /// Returns an initializer for any `type`, including structs and arrays.
  std::string makeInitializer(const DataType& type, unsigned depth);
  std::string makeValue(ValueType type, unsigned depth);
  std::string makeCondition(unsigned depth);
  /// Returns a scalar or vector within one of `variables`.
  Lvalue chooseLvalue(unsigned depth);

  /// Replaces each `$` placeholder from left to right, so that the order of random draws is
  /// compiler-independent. `T`, `U`, `S` and `F` are the names of `type` and of its unsigned, signed and
  /// float counterparts; `t`, `u`, `s` and `f` are values of those types. `a` is any integer with the same
  /// lane count, `l` a scalar, `c` a condition, and `r` a rounding mode.
  std::string expandPattern(std::string_view pattern, ValueType type, unsigned depth);

  template <class Choices>
  const auto& chooseOne(const Choices& choices) {
    return choices[random_.drawBelow(std::size(choices))];
  }

private:
  std::string expandPlaceholder(char letter, ValueType type, unsigned depth);
  std::string makeLiteral(ValueType type);
  std::string makeRead(ValueType type, unsigned depth);
  std::string makeCall(ValueType type, unsigned depth);
  std::string makeReinterpretation(ValueType type, unsigned depth);
  std::string convertShape(const std::string& text, ValueType from, ValueType to);

  Random& random_;
};

ValueType toValueType(const DataType& type);
/// Returns the suffix that selects `lane`: ".sA".
std::string formatLaneSelector(std::uint64_t lane);

} // namespace clsim

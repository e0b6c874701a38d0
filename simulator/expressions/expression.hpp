#pragma once

// Parses the C expressions that users write in options and in the debugger.

#include "simulator/report/buffer_view.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// An expression of OpenCL C with no side effects, or gdb's `first@count`.
struct Expression {
  enum class Kind : std::uint8_t { Number, Name, Call, Member, Unary, Binary, Conditional, Cast };

  Kind kind;
  std::string text; ///< The name, or the operator. `a[i]` has the operator "[", and `p->x` is `(*p).x`.
  std::vector<Expression> operands;
  ScalarValue number;
  TypeRef type;               ///< Of a cast.
  bool isPointerCast = false; ///< Whether the cast's target is a pointer to `type`.
};

/// Returns the syntax tree of `text`. Throws InputError if it is malformed.
Expression parseExpression(std::string_view text);

} // namespace clsim

#pragma once

// Evaluates the debugger's OpenCL C expressions against the recorded state of one work-item.

#include "features/debugger/recording.hpp"
#include "simulator/expressions/expression.hpp"

namespace clsim::debugger {

/// The point in the recording, the work-item and the stack frame in which an expression is evaluated.
struct FrameContext {
  EventIndex eventIndex = 0;
  ItemId item;
  std::size_t frame = 0; ///< 0 is the innermost frame.
};

// These functions throw InputError if the expression cannot be evaluated in `context`.

/// Returns the value of `expression` as text, with `?` for each uninitialized scalar.
std::string evaluateToText(const Recording& recording, const FrameContext& context,
                           const Expression& expression, bool hexadecimal = false);
/// Returns whether `condition` is initialized and non-zero.
bool evaluateCondition(const Recording& recording, const FrameContext& context, const Expression& condition);
/// Returns the bytes that the lvalue `expression` designates. The name of a buffer parameter designates the
/// entire buffer.
Extent evaluateExtent(const Recording& recording, const FrameContext& context, const Expression& expression);

/// Returns the private variables in scope, innermost scope first, excluding shadowed ones.
std::vector<const Symbols::Variable*> getVisibleVariables(const Recording& recording,
                                                          const FrameContext& context);

} // namespace clsim::debugger

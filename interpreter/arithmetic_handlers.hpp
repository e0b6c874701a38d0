#pragma once

// Selects the interpreter's handlers for arithmetic, conversions and comparisons.

#include "interpreter/instruction.hpp"

#include <string_view>

namespace clsim {

/// The arithmetic types of checked IR. A boolean is an I8 that is 0 or 1.
enum class ValueType : std::uint8_t { I8, I16, I32, I64, F32, F64 };

// Operations have LLVM's names: "sdiv", "umin", "sqrt", "ult", "oeq", "sitofp". Each function returns null
// for an unsupported combination. The handlers read their operands from `a`, `b` and `c`.

Handler findArithmeticHandler(std::string_view operation, ValueType type);
Handler findConversionHandler(std::string_view operation, ValueType from, ValueType to);
/// If `isBranch` is set, the handler takes one of the two jumps instead of storing the result.
Handler findComparisonHandler(std::string_view predicate, ValueType type, bool isBranch);

} // namespace clsim

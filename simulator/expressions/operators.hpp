#pragma once

#include "simulator/report/buffer_view.hpp"

#include <string_view>

// OpenCL C's operators on scalars. A result is poison if an operand is. Invalid operands throw InputError.
namespace clsim {

ScalarValue convertScalar(const ScalarValue& number, Scalar target);
ScalarValue applyUnary(std::string_view operation, const ScalarValue& operand);
ScalarValue applyBinary(std::string_view operation, const ScalarValue& left, const ScalarValue& right);

inline ScalarValue makeBoolean(bool value, bool isPoison = false) {
  return {Scalar::Int, value ? 1U : 0U, isPoison};
}

} // namespace clsim

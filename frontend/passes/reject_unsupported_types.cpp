// Rejects the numeric types that Clang accepts but OpenCL C lacks.

#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"

namespace clsim {
namespace {

/// Returns the description of `type` for the error message, or an empty string if OpenCL C has the type.
std::string_view describeUnsupportedType(const llvm::Type& type) {
  if (type.isFP128Ty())
    return "'long double'";
  const bool hasUnsupportedWidth =
      type.isIntegerTy() && !llvm::is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntegerBitWidth());
  return hasUnsupportedWidth ? "integer widths that OpenCL C lacks, such as '_BitInt'" : "";
}

} // namespace

void rejectUnsupportedTypes(Lowering& lowering) {
  for (const llvm::Instruction& instruction : llvm::instructions(*lowering.function))
    for (const llvm::Value* operand : instruction.operand_values())
      if (const std::string_view description = describeUnsupportedType(*operand->getType()->getScalarType());
          !description.empty())
        throwUnsupported(instruction.getDebugLoc(), description);
}

} // namespace clsim

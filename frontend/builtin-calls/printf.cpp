// Lowers a call of `printf` to an op::Printf, which the runtime formats.

#include "frontend/builtin-calls/builtin_call.hpp"

#include <algorithm>

namespace clsim {
namespace {

/// Returns the type of the argument that consists of `lanes`. IR integers have no signedness, so the format
/// string determines it.
ArgumentShape getPrintfArgumentShape(IrEmitter& ir, const Values& lanes) {
  llvm::Type* type = lanes.front()->getType();
  const auto* found =
      std::ranges::find(kScalars, type, [&](const ScalarInfo& row) { return ir.getLlvmType(row.scalar); });
  return {found == kScalars.end() ? Scalar::ULong : found->scalar, static_cast<std::uint8_t>(lanes.size()),
          type->isPointerTy()};
}

llvm::Value* lowerPrintf(BuiltinCall& call) {
  auto& site = call.addSite<op::Printf>();
  Values operands;
  for (llvm::Value* argument : llvm::drop_begin(call.arguments)) {
    const Values lanes = call.ir.extractLanes(argument);
    site.arguments.push_back(getPrintfArgumentShape(call.ir, lanes));
    operands.append(lanes);
  }
  return call.ir.fromWord(call.ir.emitOperation(site, {.format = call.arguments.front()}, operands).front(),
                          call.resultType);
}

} // namespace

BuiltinLowering findPrintfBuiltin(std::string_view name) {
  return name == "printf" ? lowerPrintf : nullptr;
}

} // namespace clsim

// Replaces constant expressions with instructions, so that the later passes only have to lower instructions.

#include "frontend/lowering.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/NoFolder.h>

namespace clsim {
namespace {

using NonFoldingBuilder = llvm::IRBuilder<llvm::NoFolder>;

llvm::Value* expandConstant(NonFoldingBuilder& ir, llvm::Value* value) {
  if (auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value)) {
    llvm::Instruction* instruction = expression->getAsInstruction();
    for (llvm::Use& operand : instruction->operands())
      operand.set(expandConstant(ir, operand));
    return ir.Insert(instruction);
  }
  auto* vector = llvm::dyn_cast<llvm::ConstantVector>(value);
  if (vector == nullptr || !vector->containsConstantExpression())
    return value;
  llvm::Value* result = llvm::Constant::getNullValue(vector->getType());
  for (llvm::Use& lane : vector->operands())
    result = ir.CreateInsertElement(result, expandConstant(ir, lane), lane.getOperandNo());
  return result;
}

} // namespace

void expandConstants(Lowering& lowering) {
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function)) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
    for (llvm::Use& operand : instruction->operands()) {
      if (!llvm::isa<llvm::ConstantExpr, llvm::ConstantVector>(operand))
        continue;
      llvm::BasicBlock* predecessor = phi != nullptr ? phi->getIncomingBlock(operand) : nullptr;
      NonFoldingBuilder ir(phi != nullptr ? predecessor->getTerminator() : instruction);
      llvm::Value* expanded = expandConstant(ir, operand);
      // A `switch` may have two edges from one block, and both phi entries must have the same value.
      if (phi != nullptr)
        phi->setIncomingValueForBlock(predecessor, expanded);
      else
        operand.set(expanded);
    }
  }
}

} // namespace clsim

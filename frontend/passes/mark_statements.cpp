// Marks variable declarations with lifetime markers, and the kernel's `return` statements with op::Return.

#include "frontend/debug_info.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugProgramInstruction.h>

namespace clsim {
namespace {

void markDeclarations(Lowering& lowering, llvm::Instruction& instruction) {
  llvm::SmallVector<llvm::AllocaInst*> declaredAllocas;
  for (llvm::DbgVariableRecord& record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
    llvm::Value* address = record.isDbgDeclare() ? record.getVariableLocationOp(0) : nullptr;
    auto* storage = llvm::dyn_cast_or_null<llvm::AllocaInst>(address);
    if (storage == nullptr)
      continue;
    PrivateVariable& variable = lowering.privateVariables[storage];
    // A callee may construct its result directly in a part of the caller's variable.
    if (variable.debugVariable != nullptr)
      continue;
    variable.debugVariable = record.getVariable();
    variable.declarationLocation = record.getDebugLoc().get();
    const std::uint64_t storageBits =
        storage->getAllocationSizeInBits(storage->getDataLayout())->getFixedValue();
    if (variable.debugVariable->getSizeInBits() != storageBits)
      variable.debugVariable = nullptr;
    else if (!variable.debugVariable->isParameter())
      declaredAllocas.push_back(storage);
  }
  instruction.dropDbgRecords();
  // No site is added yet, because most variables are promoted to registers and never need one.
  for (llvm::AllocaInst* storage : declaredAllocas)
    lowering.privateVariables[storage].lifetimeMarkers.push_back(
        IrEmitter(lowering, &instruction).CreateLifetimeStart(storage));
}

void markReturn(Lowering& lowering, llvm::Instruction& terminator) {
  const llvm::DILocation* location = terminator.getDebugLoc().get();
  if (location == nullptr || location->getInlinedAt() != nullptr || terminator.getNumSuccessors() > 1 ||
      !lowering.index.find(SourceIndex::Role::Returning, toSourceRange(location)))
    return;
  IrEmitter ir(lowering, &terminator);
  ir.emitOperation(ir.addSite<op::Return>());
}

} // namespace

void markStatements(Lowering& lowering) {
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function)) {
    if (instruction->hasDbgRecords())
      markDeclarations(lowering, *instruction);
    if (instruction->isTerminator())
      markReturn(lowering, *instruction);
  }
}

} // namespace clsim

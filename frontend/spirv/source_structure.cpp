// Some checks infer the source's structure from the form of Clang's IR. An unoptimized module preserves
// nearly all of that form. In an optimized module, what remains of it would cause false positives.

#include "frontend/lowering.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/IRBuilder.h>

namespace clsim::spirv {
namespace {

/// Distinguishes a `goto` from a loop's back edge, which has the location of the `for` or `while` keyword, or
/// is conditional for `do`. Always false in a listing, whose line numbers carry no such information.
bool isGoto(const llvm::Instruction& jump, const llvm::BasicBlock& header) {
  const llvm::DebugLoc& headerLocation = header.getTerminator()->getDebugLoc();
  return jump.getNumSuccessors() == 1 && !jump.getFunction()->getSubprogram()->isArtificial() &&
         headerLocation && jump.getDebugLoc().getLine() > headerLocation.getLine();
}

void declareAtEntry(llvm::Function& function, llvm::DbgVariableRecord& record) {
  const auto* storage = llvm::dyn_cast_or_null<llvm::AllocaInst>(record.getVariableLocationOp(0));
  if (!record.isDbgDeclare() || storage == nullptr || !storage->isStaticAlloca())
    return record.eraseFromParent();
  const llvm::DILocalVariable& original = *record.getVariable();
  llvm::DISubprogram* scope = function.getSubprogram();
  llvm::LLVMContext& context = function.getContext();
  record.setVariable(llvm::DILocalVariable::getDistinct(context, scope, original.getName(),
                                                        original.getFile(), original.getLine(),
                                                        original.getType(), 0, original.getFlags(), 0, {}));
  record.setDebugLoc(llvm::DILocation::get(context, scope->getLine(), 0, scope));
  record.removeFromParent();
  llvm::BasicBlock& entry = function.getEntryBlock();
  entry.insertDbgRecordBefore(&record, entry.getFirstNonPHIOrDbgOrAlloca());
}

} // namespace

void markLoopStatements(llvm::Function& function) {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 32> precedingBlocks;
  for (llvm::BasicBlock& block : function) {
    precedingBlocks.insert(&block);
    llvm::Instruction& jump = *block.getTerminator();
    const auto isLoopHeader = [&](const llvm::BasicBlock* successor) {
      return precedingBlocks.contains(successor) && !isGoto(jump, *successor);
    };
    if (!jump.getDebugLoc() || llvm::none_of(llvm::successors(&block), isLoopHeader))
      continue;
    llvm::MDNode* loop =
        llvm::MDNode::getDistinct(function.getContext(), {nullptr, jump.getDebugLoc().get()});
    loop->replaceOperandWith(0, loop);
    jump.setMetadata(llvm::LLVMContext::MD_loop, loop);
  }
}

void flattenVariableScopes(llvm::Function& function) {
  std::vector<llvm::DbgVariableRecord*> records;
  for (llvm::Instruction* instruction : collectInstructions(function))
    for (llvm::DbgVariableRecord& record : llvm::filterDbgVars(instruction->getDbgRecordRange()))
      records.push_back(&record);
  for (llvm::DbgVariableRecord* record : records)
    declareAtEntry(function, *record);
}

void dropSourceAssumptions(llvm::Function& function) {
  for (llvm::Instruction* instruction : collectInstructions(function)) {
    instruction->dropPoisonGeneratingFlags();
    llvm::IRBuilder<> ir(instruction);
    if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction))
      replaceAndErase(instruction, ir.CreateIntrinsic(instruction->getType(),
                                                      llvm::isa<llvm::FPToSIInst>(instruction)
                                                          ? llvm::Intrinsic::fptosi_sat
                                                          : llvm::Intrinsic::fptoui_sat,
                                                      {instruction->getOperand(0)}));
    else if (llvm::isa<llvm::GetElementPtrInst>(instruction) && instruction->getNumOperands() > 2)
      replaceAndErase(instruction,
                      ir.CreatePtrAdd(instruction->getOperand(0),
                                      llvm::emitGEPOffset(&ir, function.getDataLayout(), instruction, true)));
  }
}

} // namespace clsim::spirv

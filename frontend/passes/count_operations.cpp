// Instruments a kernel to count its operations per source line, its branches and its loop iterations.

#include "frontend/checked_ir.hpp"
#include "frontend/ir_emitter.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

namespace clsim {
namespace {

/// Returns the number of source-level operations in `instruction`. Loads, stores and casts count as 0.
std::uint64_t getOperationCount(const llvm::Instruction& instruction) {
  const std::uint64_t laneCount = countVectorLanes(instruction.getType());
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction))
    return intrinsic->getIntrinsicID() == llvm::Intrinsic::fmuladd ? 2 * laneCount : 0;
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::SelectInst,
                   llvm::CallInst>(instruction)
             ? laneCount
             : 0;
}

void emitCount(IrEmitter& ir, CountKind kind, llvm::Value* amount = nullptr) {
  auto& site = ir.addSite<op::Count>();
  site.kind = kind;
  ir.emitOperation(site, {amount != nullptr ? amount : ir.getInt64(0)});
}

void countBlock(Lowering& lowering, llvm::BasicBlock& block) {
  struct LineCount {
    llvm::DebugLoc location;
    std::uint64_t operationCount = 0;
  };
  llvm::MapVector<std::pair<const llvm::DIFile*, unsigned>, LineCount> lines;
  for (const llvm::Instruction& instruction : block) {
    const llvm::DebugLoc& location = instruction.getDebugLoc();
    if (!location || location.getLine() == 0 || getOperationCount(instruction) == 0 ||
        classifyCall(instruction))
      continue;
    LineCount& line = lines[{location->getFile(), location.getLine()}];
    line.location = location;
    line.operationCount += getOperationCount(instruction);
  }

  IrEmitter ir(lowering, block.getTerminator());
  llvm::Value* successorIndex = ir.emitSuccessorIndex(*block.getTerminator());
  if (successorIndex != nullptr)
    emitCount(ir, CountKind::Branch, successorIndex);
  else if (findSite<op::LoopLatch>(block.front(), lowering.model) != nullptr)
    emitCount(ir, CountKind::Iteration);
  for (const auto& [key, line] : lines) {
    ir.SetCurrentDebugLocation(line.location);
    emitCount(ir, CountKind::Operations, ir.getInt64(line.operationCount));
  }
}

} // namespace

void countOperations(Lowering& lowering) {
  if (lowering.instrumentation != Instrumentation::Counting)
    return;
  for (llvm::BasicBlock& block : *lowering.function)
    countBlock(lowering, block);
  // Keeps the lanes of a warp in lock-step even in loops that access only private data.
  for (Loop& loop : lowering.model.loops)
    loop.hasSharedEffects = true;
}

} // namespace clsim

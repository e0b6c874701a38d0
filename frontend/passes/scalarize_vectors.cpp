// Replaces vector instructions with scalar ones, because checked IR has no vector types.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"
#include "frontend/pass_runner.hpp"

namespace clsim {
namespace {

/// Lowers a bitcast such as `as_int(char4)` to shifts. LLVM's scalarizer would keep it, or split it into
/// smaller vectors.
llvm::Value* lowerVectorBitCast(IrEmitter& ir, llvm::BitCastInst& cast) {
  const unsigned fromBits = cast.getSrcTy()->getScalarSizeInBits();
  const unsigned toBits = cast.getDestTy()->getScalarSizeInBits();
  const Values sourceLanes = ir.extractLanes(cast.getOperand(0));
  Values resultLanes;
  for (unsigned start = 0; start < fromBits * sourceLanes.size(); start += toBits) {
    llvm::Value* word = ir.CreateLShr(ir.toWord(sourceLanes[start / fromBits]), start % fromBits);
    for (unsigned bit = fromBits; bit < toBits; bit += fromBits)
      word = ir.CreateOr(word, ir.CreateShl(ir.toWord(sourceLanes[(start + bit) / fromBits]), bit));
    resultLanes.push_back(ir.fromWord(word, cast.getDestTy()->getScalarType()));
  }
  return ir.combineLanes(resultLanes, cast.getDestTy());
}

/// Makes the unspecified lanes of `shuffle` zero instead of poison.
void zeroUndefinedLanes(llvm::ShuffleVectorInst& shuffle) {
  llvm::SmallVector<int> mask(shuffle.getShuffleMask());
  const auto firstZeroLane = static_cast<int>(countVectorLanes(shuffle.getOperand(0)->getType()));
  if (llvm::isa<llvm::UndefValue>(shuffle.getOperand(1))) {
    shuffle.setOperand(1, llvm::Constant::getNullValue(shuffle.getOperand(1)->getType()));
    std::ranges::replace(mask, llvm::PoisonMaskElem, firstZeroLane);
    shuffle.setShuffleMask(mask);
  }
}

} // namespace

void scalarizeVectors(Lowering& lowering) {
  bool hasVectors = false;
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function)) {
    auto* cast = llvm::dyn_cast<llvm::BitCastInst>(instruction);
    hasVectors = hasVectors || instruction->getType()->isVectorTy() || cast != nullptr ||
                 llvm::isa<llvm::ExtractElementInst>(instruction);
    instruction->dropPoisonGeneratingAnnotations();
    if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(instruction))
      zeroUndefinedLanes(*shuffle);
    if (cast != nullptr && (cast->getSrcTy()->isVectorTy() || cast->getDestTy()->isVectorTy())) {
      IrEmitter ir(lowering, cast);
      replaceAndErase(cast, lowerVectorBitCast(ir, *cast));
    }
  }
  if (hasVectors)
    runScalarizer(*lowering.function);
}

} // namespace clsim

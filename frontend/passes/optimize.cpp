// Optimizes a variant of checked IR: simplifies it, removes checks that cannot fail, and hoists invariants.

#include "frontend/checked_ir.hpp"
#include "frontend/lowering.hpp"
#include "frontend/pass_runner.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include <cassert>

namespace clsim {
namespace {

/// Returns whether the known sign bits of the operands prove that the arithmetic of `check` cannot overflow.
bool cannotOverflow(const llvm::CallInst& check, const op::CheckArithmetic& site, unsigned wordsPerValue) {
  const auto [left, right] = getNamedOperands<op::CheckArithmetic>(check, wordsPerValue);
  const unsigned bitWidth = 8 * getScalarInfo(site.type).bytes;
  const auto countSignificantBits = [&](const llvm::Value* word) {
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(word))
      return constant->getValue().trunc(bitWidth).getSignificantBits();
    const auto* zeroExtension = llvm::dyn_cast<llvm::ZExtInst>(word);
    if (zeroExtension != nullptr && zeroExtension->getSrcTy()->isIntegerTy(bitWidth))
      word = zeroExtension->getOperand(0);
    return word->getType()->isIntegerTy(bitWidth)
               ? llvm::ComputeMaxSignificantBits(word, check.getDataLayout())
               : bitWidth;
  };
  switch (site.check) {
  case ArithmeticCheck::Add:
  case ArithmeticCheck::Subtract:
    return std::max(countSignificantBits(left), countSignificantBits(right)) < bitWidth;
  case ArithmeticCheck::Multiply:
    return countSignificantBits(left) + countSignificantBits(right) <= bitWidth;
  case ArithmeticCheck::Divide:
  case ArithmeticCheck::Remainder: {
    const auto* divisor = llvm::dyn_cast<llvm::ConstantInt>(right);
    return divisor != nullptr && !divisor->isZero() && divisor->getZExtValue() != makeByteMask(bitWidth / 8);
  }
  default:
    return false;
  }
}

bool cannotFail(const llvm::CallInst& check, const Site& site, CodeVariant variant) {
  using namespace llvm::PatternMatch;
  const unsigned wordsPerValue = getWordsPerValue(variant);
  switch (site.operation) {
  case Operation::GuardDefined:
    return match(getNamedOperands<op::GuardDefined>(check).undefinedBits, m_Zero());
  case Operation::CheckDefined:
    return match(getNamedOperands<op::CheckDefined>(check, wordsPerValue, kUndefinedWordIndex).condition,
                 m_Zero());
  case Operation::Check:
    return match(getNamedOperands<op::Check>(check, wordsPerValue).failed, m_Zero());
  case Operation::CheckArithmetic:
    return cannotOverflow(check, site.as<op::CheckArithmetic>(), wordsPerValue);
  default:
    return false;
  }
}

void removeRedundantChecks(llvm::Function& function, const KernelModel& model, CodeVariant variant) {
  for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(function))
    if (const Site* site = findPerformedSite(*call, model);
        site != nullptr && cannotFail(*call, *site, variant))
      call->eraseFromParent();
}

/// Hoists loop-invariant instructions. Checked IR has no memory accesses, so this is equivalent to LICM.
void hoistInvariants(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  const auto preorderLoops = loops.getLoopsInPreorder();
  for (const llvm::Loop* loop : llvm::reverse(preorderLoops)) {
    llvm::Instruction* insertBefore =
        dominators.getNode(loop->getHeader())->getIDom()->getBlock()->getTerminator();
    if (loops.getLoopFor(insertBefore->getParent()) != loop->getParentLoop())
      continue;
    for (llvm::BasicBlock* block : loop->blocks())
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block))
        if (!llvm::isa<llvm::PHINode>(instruction) && loop->hasLoopInvariantOperands(&instruction) &&
            llvm::isSafeToSpeculativelyExecute(&instruction)) {
          instruction.dropPoisonGeneratingAnnotations();
          instruction.moveBefore(*insertBefore->getParent(), insertBefore->getIterator());
        }
  }
}

} // namespace

void optimizeVariant(llvm::Function& function, const KernelModel& model, CodeVariant variant) {
  assert(function.arg_empty() && "the function must be in checked IR");
  runSimplifiers(function);
  removeRedundantChecks(function, model, variant);
  hoistInvariants(function);
  runSimplifiers(function);
}

} // namespace clsim

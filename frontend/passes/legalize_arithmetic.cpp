// Makes arithmetic results independent of the host: defines LLVM's undefined cases, computes half in double,
// and canonicalizes NaNs.

#include "frontend/checked_calls.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace clsim {
namespace {

using llvm::Instruction;
namespace Intrinsic = llvm::Intrinsic;

Intrinsic::ID getIntrinsicId(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return call != nullptr ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

/// Emits a division that is defined for all operands. As on an NVIDIA H200, x / 0 is all ones and x % 0 is x.
/// INT_MIN / -1 wraps.
llvm::Value* emitTotalDivision(IrEmitter& ir, Instruction& division) {
  llvm::Value* dividend = division.getOperand(0);
  llvm::Value* divisor = division.getOperand(1);
  llvm::Type* type = division.getType();
  const unsigned opcode = division.getOpcode();
  const bool isQuotient = opcode == Instruction::SDiv || opcode == Instruction::UDiv;
  llvm::Value* allOnes = llvm::Constant::getAllOnesValue(type);
  llvm::Value* isDivisorZero = ir.CreateIsNull(divisor);
  llvm::Value* wouldTrap = isDivisorZero;
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    llvm::Value* signedMin = ir.getInt(llvm::APInt::getSignedMinValue(type->getIntegerBitWidth()));
    wouldTrap = ir.CreateOr(
        wouldTrap, ir.CreateAnd(ir.CreateICmpEQ(dividend, signedMin), ir.CreateICmpEQ(divisor, allOnes)));
  }
  llvm::Value* result = ir.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), dividend,
                                       ir.CreateSelect(wouldTrap, llvm::ConstantInt::get(type, 1), divisor));
  return ir.CreateSelect(isDivisorZero, isQuotient ? allOnes : dividend, result);
}

/// Returns a fully defined replacement for `instruction` if LLVM leaves its result unspecified, and otherwise
/// null.
llvm::Value* emitDefinedEquivalent(IrEmitter& ir, Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  if (instruction.isIntDivRem())
    return emitTotalDivision(ir, instruction);
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction))
    return ir.CreateIntrinsic(
        type, llvm::isa<llvm::FPToSIInst>(instruction) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
        {instruction.getOperand(0)});
  if (getIntrinsicId(instruction) == Intrinsic::fmuladd) {
    const Values operands(llvm::cast<llvm::CallInst>(instruction).args());
    return ir.getLowering().fpContract ? ir.CreateIntrinsic(type, Intrinsic::fma, operands)
                                       : ir.CreateFAdd(ir.CreateFMul(operands[0], operands[1]), operands[2]);
  }
  return nullptr;
}

llvm::Value* emitFloatConversion(IrEmitter& ir, llvm::Value* value, llvm::Type* targetType) {
  return ir.callPure(getConversionFunction(toFloatScalar(*value->getType()), toFloatScalar(*targetType),
                                           Rounding::NearestEven, false),
                     {value}, targetType);
}

/// Replaces the half arithmetic of `instruction` with double arithmetic. Double has more than twice the
/// precision, so rounding twice does not change the result.
void widenHalves(IrEmitter& ir, Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  if (llvm::isa<llvm::FPExtInst, llvm::FPTruncInst>(instruction))
    return replaceAndErase(&instruction, emitFloatConversion(ir, instruction.getOperand(0), type));
  const Intrinsic::ID intrinsic = getIntrinsicId(instruction);
  Values operands;
  for (llvm::Value* operand : instruction.operands())
    if (!llvm::isa<llvm::Function>(operand))
      operands.push_back(operand->getType()->isHalfTy() ? emitFloatConversion(ir, operand, ir.getDoubleTy())
                                                        : operand);
  llvm::Type* wideType = type->isHalfTy() ? ir.getDoubleTy() : type;
  llvm::Value* wideResult = nullptr;
  if (intrinsic != Intrinsic::not_intrinsic)
    wideResult = ir.CreateIntrinsic(wideType, intrinsic, operands);
  else if (const auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(&instruction))
    wideResult = ir.CreateFCmp(comparison->getPredicate(), operands[0], operands[1]);
  else if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction))
    wideResult = ir.CreateCast(cast->getOpcode(), operands[0], wideType);
  else
    wideResult = ir.CreateNAryOp(instruction.getOpcode(), operands);
  replaceAndErase(&instruction, type->isHalfTy() ? emitFloatConversion(ir, wideResult, type) : wideResult);
}

bool isHalfArithmetic(const Instruction& instruction) {
  const auto isHalf = [](const llvm::Value* value) { return value->getType()->isHalfTy(); };
  return !llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::BitCastInst>(instruction) &&
         (isHalf(&instruction) || llvm::any_of(instruction.operands(), isHalf));
}

/// Returns whether `instruction` rounds a floating-point result, and so may produce a NaN with any payload.
bool isFloatArithmetic(const Instruction& instruction) {
  const Intrinsic::ID intrinsic = getIntrinsicId(instruction);
  return instruction.getType()->isFloatingPointTy() &&
         (instruction.isBinaryOp() || llvm::isa<llvm::FPExtInst, llvm::FPTruncInst>(instruction) ||
          intrinsic == Intrinsic::sqrt || intrinsic == Intrinsic::fma);
}

/// Returns whether `instruction` passes on a float or double operand with its NaN payload intact.
bool forwardsFloat(const Instruction& instruction) {
  return instruction.getType()->isFloatingPointTy() && !instruction.getType()->isHalfTy() &&
         (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::UnaryOperator>(instruction) ||
          getIntrinsicId(instruction) == Intrinsic::fabs);
}

/// Returns the values that can be a NaN only as the result of arithmetic. Other values may have a NaN payload
/// that must be preserved.
llvm::DenseSet<const llvm::Value*> findComputedFloats(const std::vector<Instruction*>& instructions) {
  llvm::DenseSet<const llvm::Value*> computed;
  std::vector<const Instruction*> worklist;
  for (const Instruction* instruction : instructions) {
    if (isFloatArithmetic(*instruction) || forwardsFloat(*instruction))
      computed.insert(instruction);
    if (forwardsFloat(*instruction))
      worklist.push_back(instruction);
  }
  const auto mayHavePayload = [&](const llvm::Value* operand) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(operand);
    return operand->getType()->isFloatingPointTy() && !computed.contains(operand) &&
           (constant == nullptr || constant->isNaN());
  };
  while (!worklist.empty()) {
    const Instruction* instruction = worklist.back();
    worklist.pop_back();
    if (llvm::any_of(instruction->operands(), mayHavePayload) && computed.erase(instruction))
      for (const llvm::User* user : instruction->users())
        if (forwardsFloat(*llvm::cast<Instruction>(user)))
          worklist.push_back(llvm::cast<Instruction>(user));
  }
  return computed;
}

/// Canonicalizes a computed value only where its bits become observable, so that a loop of arithmetic has no
/// overhead.
void canonicalizeNaNs(Lowering& lowering) {
  const std::vector<Instruction*> instructions = collectInstructions(*lowering.function);
  const llvm::DenseSet<const llvm::Value*> computed = findComputedFloats(instructions);
  for (Instruction* user : instructions) {
    if (computed.contains(user) || !(forwardsFloat(*user) || llvm::isa<llvm::BitCastInst>(user)))
      continue;
    auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
    for (llvm::Use& operand : user->operands())
      if (computed.contains(operand)) {
        llvm::IRBuilder<> ir(phi != nullptr ? phi->getIncomingBlock(operand)->getTerminator() : user);
        llvm::Value* canonical = callCanonical(ir, operand);
        if (phi != nullptr)
          phi->setIncomingValueForBlock(phi->getIncomingBlock(operand), canonical);
        else
          operand.set(canonical);
      }
  }
}

} // namespace

void legalizeArithmetic(Lowering& lowering) {
  for (Instruction* instruction : collectInstructions(*lowering.function)) {
    instruction->dropUnknownNonDebugMetadata();
    if (llvm::isa<llvm::FPMathOperator>(instruction))
      instruction->copyFastMathFlags(llvm::FastMathFlags());
    for (llvm::Use& operand : instruction->operands())
      if (llvm::isa<llvm::UndefValue>(operand))
        operand.set(llvm::Constant::getNullValue(operand->getType()));
    IrEmitter ir(lowering, instruction);
    if (llvm::Value* replacement = emitDefinedEquivalent(ir, *instruction))
      replaceAndErase(instruction, replacement);
  }
  for (Instruction* instruction : collectInstructions(*lowering.function))
    if (isHalfArithmetic(*instruction)) {
      IrEmitter ir(lowering, instruction);
      widenHalves(ir, *instruction);
    }
  canonicalizeNaNs(lowering);
}

} // namespace clsim

// Expands the LLVM intrinsics that an optimized SPIR-V module may call, but checked IR lacks.

#include "frontend/lowering.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace clsim::spirv {
namespace {

using Builder = llvm::IRBuilder<>;
using llvm::Value;

unsigned getBitWidth(const Value& value) {
  return value.getType()->getScalarSizeInBits();
}

/// Reverses the order of the `chunkBits`-bit chunks of `value`.
Value* emitReversal(Builder& ir, Value* value, unsigned chunkBits) {
  for (unsigned halfWidth = getBitWidth(*value) / 2; halfWidth >= chunkBits; halfWidth /= 2) {
    const auto lowBits =
        llvm::APInt::getSplat(getBitWidth(*value), llvm::APInt::getLowBitsSet(2 * halfWidth, halfWidth));
    Value* shiftedUp = ir.CreateShl(ir.CreateAnd(value, lowBits), halfWidth);
    value = ir.CreateOr(shiftedUp, ir.CreateAnd(ir.CreateLShr(value, halfWidth), lowBits));
  }
  return value;
}

Value* emitFunnelShift(Builder& ir, const llvm::IntrinsicInst& call) {
  const unsigned maxShift = getBitWidth(call) - 1;
  Value* high = call.getArgOperand(0);
  Value* low = call.getArgOperand(1);
  Value* count = ir.CreateAnd(call.getArgOperand(2), maxShift);
  Value* inverseCount = ir.CreateXor(count, maxShift);
  const bool isLeft = call.getIntrinsicID() == llvm::Intrinsic::fshl;
  high = isLeft ? ir.CreateShl(high, count) : ir.CreateShl(ir.CreateShl(high, 1), inverseCount);
  low = isLeft ? ir.CreateLShr(ir.CreateLShr(low, 1), inverseCount) : ir.CreateLShr(low, count);
  return ir.CreateOr(high, low);
}

Value* emitMultiplyOverflow(Builder& ir, Value* left, Value* right, Value* product, bool isSigned) {
  Value* isZero = ir.CreateIsNull(left);
  Value* isMinusOne =
      isSigned ? ir.CreateIsNull(ir.CreateNot(left)) : llvm::Constant::getNullValue(isZero->getType());
  Value* isTrivial = ir.CreateOr(isZero, isMinusOne);
  Value* divisor = ir.CreateSelect(isTrivial, llvm::ConstantInt::get(left->getType(), 1), left);
  Value* quotientDiffers =
      ir.CreateICmpNE(isSigned ? ir.CreateSDiv(product, divisor) : ir.CreateUDiv(product, divisor), right);
  Value* isSignedMin = ir.CreateICmpEQ(
      right, llvm::ConstantInt::get(left->getType(), llvm::APInt::getSignedMinValue(getBitWidth(*left))));
  return ir.CreateSelect(isTrivial, ir.CreateAnd(isMinusOne, isSignedMin), quotientDiffers);
}

/// Returns the wrapped result of `call`, and whether it overflowed.
std::pair<Value*, Value*> emitWithOverflow(Builder& ir, const llvm::BinaryOpIntrinsic& call) {
  Value* left = call.getLHS();
  Value* right = call.getRHS();
  Value* result = ir.CreateBinOp(call.getBinaryOp(), left, right);
  const bool isAddition = call.getBinaryOp() == llvm::Instruction::Add;
  if (call.getBinaryOp() == llvm::Instruction::Mul)
    return {result, emitMultiplyOverflow(ir, left, right, result, call.isSigned())};
  if (!call.isSigned())
    return {result, isAddition ? ir.CreateICmpULT(result, left) : ir.CreateICmpULT(left, right)};
  Value* isBelowLeft = isAddition ? ir.CreateICmpSLT(result, left) : ir.CreateICmpSGT(result, left);
  return {result, ir.CreateXor(isBelowLeft, ir.CreateIsNeg(right))};
}

Value* emitSaturating(Builder& ir, const llvm::SaturatingInst& call) {
  const auto [result, overflows] = emitWithOverflow(ir, call);
  llvm::Type* type = call.getType();
  Value* limit = call.getBinaryOp() == llvm::Instruction::Add ? llvm::Constant::getAllOnesValue(type)
                                                              : llvm::Constant::getNullValue(type);
  if (call.isSigned())
    limit = ir.CreateXor(ir.CreateAShr(result, getBitWidth(call) - 1),
                         llvm::APInt::getSignedMinValue(getBitWidth(call)));
  return ir.CreateSelect(overflows, limit, result);
}

/// Returns null for an intrinsic that later passes handle or reject.
Value* expandIntrinsic(Builder& ir, const llvm::IntrinsicInst& call) {
  if (const auto* saturating = llvm::dyn_cast<llvm::SaturatingInst>(&call))
    return emitSaturating(ir, *saturating);
  if (const auto* checked = llvm::dyn_cast<llvm::WithOverflowInst>(&call)) {
    const auto [result, overflows] = emitWithOverflow(ir, *checked);
    return ir.CreateInsertValue(ir.CreateInsertValue(llvm::Constant::getNullValue(call.getType()), result, 0),
                                overflows, 1);
  }
  switch (call.getIntrinsicID()) {
  case llvm::Intrinsic::bswap:
    return emitReversal(ir, call.getArgOperand(0), 8);
  case llvm::Intrinsic::bitreverse:
    return emitReversal(ir, call.getArgOperand(0), 1);
  case llvm::Intrinsic::fshl:
  case llvm::Intrinsic::fshr:
    return emitFunnelShift(ir, call);
  case llvm::Intrinsic::ptr_annotation:
  case llvm::Intrinsic::annotation:
    return call.getArgOperand(0);
  default:
    return nullptr;
  }
}

/// The translator redeclares an intrinsic that returns a struct, but updates only the first call to it.
void fixRedeclaredCallee(llvm::CallInst& call) {
  llvm::StringRef name = call.getCalledOperand()->getName();
  llvm::Function* intrinsic = name.consume_front("old_") ? call.getModule()->getFunction(name) : nullptr;
  if (intrinsic == nullptr || !intrinsic->isIntrinsic() ||
      intrinsic->getFunctionType()->params() != call.getFunctionType()->params() ||
      intrinsic->getReturnType()->subtypes() != call.getType()->subtypes())
    return;
  call.mutateType(intrinsic->getReturnType());
  call.setCalledFunction(intrinsic);
}

} // namespace

void expandIntrinsics(llvm::Function& function) {
  for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(function))
    fixRedeclaredCallee(*call);
  for (llvm::IntrinsicInst* call : collectInstructions<llvm::IntrinsicInst>(function)) {
    Builder ir(call);
    if (call->getIntrinsicID() == llvm::Intrinsic::var_annotation)
      call->eraseFromParent();
    else if (Value* replacement = expandIntrinsic(ir, *call))
      replaceAndErase(call, replacement);
  }
}

} // namespace clsim::spirv

// Lowers the lane-wise built-ins that take only a few instructions. As inline IR they are fast, and their
// definedness is tracked per bit.

#include "builtins/floating_point.hpp"
#include "frontend/builtin-calls/vector_lane.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace clsim {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* getFloatConstant(const VectorLane& lane, double value) {
  return llvm::ConstantFP::get(lane.resultType, value);
}

Value* emitBitPattern(const VectorLane& lane, unsigned index) {
  return lane.ir.CreateBitCast(lane[index], lane.ir.getIntNTy(lane[index]->getType()->getScalarSizeInBits()));
}

Value* emitTopBit(const VectorLane& lane, unsigned index) {
  Value* bits = emitBitPattern(lane, index);
  return lane.ir.CreateTrunc(lane.ir.CreateLShr(bits, bits->getType()->getIntegerBitWidth() - 1),
                             lane.ir.getInt1Ty());
}

Value* lowerFabs(const VectorLane& lane) {
  return lane.ir.CreateUnaryIntrinsic(intrinsic::fabs, lane[0]);
}

/// If one operand is a NaN, returns the other.
Value* emitMin(const VectorLane& lane, Value* a, Value* b) {
  if (!lane.isFloat())
    return lane.ir.CreateBinaryIntrinsic(lane.isSigned() ? intrinsic::smin : intrinsic::umin, a, b);
  return lane.ir.CreateSelect(lane.ir.CreateOr(lane.ir.CreateFCmpOLT(b, a), lane.ir.CreateFCmpUNO(a, a)), b,
                              a);
}

Value* emitMax(const VectorLane& lane, Value* a, Value* b) {
  if (!lane.isFloat())
    return lane.ir.CreateBinaryIntrinsic(lane.isSigned() ? intrinsic::smax : intrinsic::umax, a, b);
  return lane.ir.CreateSelect(lane.ir.CreateOr(lane.ir.CreateFCmpOLT(a, b), lane.ir.CreateFCmpUNO(a, a)), b,
                              a);
}

Value* lowerMin(const VectorLane& lane) {
  return emitMin(lane, lane[0], lane[1]);
}

Value* lowerMax(const VectorLane& lane) {
  return emitMax(lane, lane[0], lane[1]);
}

Value* lowerClamp(const VectorLane& lane) {
  return emitMin(lane, emitMax(lane, lane[0], lane[1]), lane[2]);
}

Value* lowerAbs(const VectorLane& lane) {
  return lane.isSigned() ? emitMax(lane, lane[0], lane.ir.CreateNeg(lane[0])) : lane[0];
}

Value* lowerAbsDiff(const VectorLane& lane) {
  Value* high = lowerMax(lane);
  return lane.ir.CreateSub(high, lowerMin(lane));
}

template <llvm::Instruction::BinaryOps Opcode>
Value* lowerToBinaryOperator(const VectorLane& lane) {
  return lane.ir.CreateBinOp(Opcode, lane[0], lane[1]);
}

template <intrinsic::ID Id>
Value* lowerToIntrinsic(const VectorLane& lane) {
  return lane.ir.CreateIntrinsic(Id, lane.resultType, lane.arguments);
}

Value* lowerMad24(const VectorLane& lane) {
  return lane.ir.CreateAdd(lane.ir.CreateMul(lane[0], lane[1]), lane[2]);
}

Value* lowerRotate(const VectorLane& lane) {
  Value* left = lane.ir.CreateShl(lane[0], lane.ir.CreateAnd(lane[1], lane.getBitWidth() - 1));
  Value* right =
      lane.ir.CreateLShr(lane[0], lane.ir.CreateAnd(lane.ir.CreateNeg(lane[1]), lane.getBitWidth() - 1));
  return lane.ir.CreateOr(left, right);
}

Value* lowerUpsample(const VectorLane& lane) {
  Value* high = lane.ir.CreateShl(lane.ir.CreateZExt(lane[0], lane.resultType), lane.getBitWidth());
  return lane.ir.CreateOr(high, lane.ir.CreateZExt(lane[1], lane.resultType));
}

/// Takes the bits of the second argument where `mask` is 1, and those of the first argument elsewhere.
Value* mergeBits(const VectorLane& lane, Value* mask) {
  Value* inverse = lane.ir.CreateNot(mask);
  Value* firstBits = lane.ir.CreateAnd(emitBitPattern(lane, 0), inverse);
  return lane.ir.CreateBitCast(lane.ir.CreateOr(firstBits, lane.ir.CreateAnd(emitBitPattern(lane, 1), mask)),
                               lane.resultType);
}

Value* lowerBitSelect(const VectorLane& lane) {
  return mergeBits(lane, emitBitPattern(lane, 2));
}

Value* lowerCopySign(const VectorLane& lane) {
  return mergeBits(lane, lane.ir.getIntN(lane.getBitWidth(), getFloatFormat(lane.type).getSignBit()));
}

Value* lowerSelect(const VectorLane& lane) {
  return lane.ir.CreateSelect(lane.isPartOfVector ? emitTopBit(lane, 2) : lane.ir.CreateIsNotNull(lane[2]),
                              lane[1], lane[0]);
}

Value* lowerNan(const VectorLane& lane) {
  return llvm::ConstantFP::getQNaN(lane.resultType);
}

Value* lowerRsqrt(const VectorLane& lane) {
  return lane.ir.CreateFDiv(getFloatConstant(lane, 1), lowerToIntrinsic<intrinsic::sqrt>(lane));
}

Value* lowerRecip(const VectorLane& lane) {
  return lane.ir.CreateFDiv(getFloatConstant(lane, 1), lane[0]);
}

Value* lowerMix(const VectorLane& lane) {
  return lane.ir.CreateFAdd(lane[0], lane.ir.CreateFMul(lane.ir.CreateFSub(lane[1], lane[0]), lane[2]));
}

Value* lowerStep(const VectorLane& lane) {
  return lane.ir.CreateSelect(lane.ir.CreateFCmpOLT(lane[1], lane[0]), getFloatConstant(lane, 0),
                              getFloatConstant(lane, 1));
}

Value* lowerSmoothStep(const VectorLane& lane) {
  Value* width = lane.ir.CreateFSub(lane[1], lane[0]);
  Value* ratio = lane.ir.CreateFDiv(lane.ir.CreateFSub(lane[2], lane[0]), width);
  Value* t = emitMin(lane, emitMax(lane, ratio, getFloatConstant(lane, 0)), getFloatConstant(lane, 1));
  Value* square = lane.ir.CreateFMul(t, t);
  return lane.ir.CreateFMul(square, lane.ir.CreateFSub(getFloatConstant(lane, 3), lane.ir.CreateFAdd(t, t)));
}

/// Applies `Lower` to half arguments in double precision, so that the result is rounded only once.
template <LaneLowering Lower>
Value* lowerWithWidenedHalves(const VectorLane& lane) {
  if (lane.type != Scalar::Half)
    return Lower(lane);
  VectorLane wideLane{lane.ir, Scalar::Double, {}, lane.ir.getDoubleTy(), lane.isPartOfVector};
  for (Value* argument : lane.arguments)
    wideLane.arguments.push_back(
        convertScalar(lane.ir, argument, Scalar::Half, Scalar::Double, Rounding::NearestEven));
  return convertScalar(lane.ir, Lower(wideLane), Scalar::Double, Scalar::Half, Rounding::NearestEven);
}

/// Converts `condition` to OpenCL's representation of true: 1 in a scalar and -1 in a vector.
Value* emitRelationalResult(const VectorLane& lane, Value* condition) {
  return lane.ir.CreateIntCast(condition, lane.resultType, lane.isPartOfVector);
}

template <llvm::CmpInst::Predicate Predicate>
Value* lowerComparison(const VectorLane& lane) {
  return emitRelationalResult(lane, lane.ir.CreateFCmp(Predicate, lane[0], lane.arguments.back()));
}

template <llvm::CmpInst::Predicate Predicate>
Value* lowerInfinityComparison(const VectorLane& lane) {
  return emitRelationalResult(lane, lane.ir.CreateFCmp(Predicate, lowerFabs(lane),
                                                       llvm::ConstantFP::getInfinity(lane[0]->getType())));
}

Value* lowerIsNormal(const VectorLane& lane) {
  const Word exponentMask = getFloatFormat(lane.type).getInfinity();
  Value* exponent = lane.ir.CreateAnd(emitBitPattern(lane, 0), exponentMask);
  Value* isFinite = lane.ir.CreateICmpNE(exponent, lane.ir.getIntN(lane.getBitWidth(), exponentMask));
  return emitRelationalResult(lane, lane.ir.CreateAnd(isFinite, lane.ir.CreateIsNotNull(exponent)));
}

Value* lowerSignBit(const VectorLane& lane) {
  return emitRelationalResult(lane, emitTopBit(lane, 0));
}

} // namespace

LaneLowering findArithmeticLowering(std::string_view name) {
  return llvm::StringSwitch<LaneLowering>(name)
      .Case("abs", lowerAbs)
      .Case("abs_diff", lowerAbsDiff)
      .Case("clamp", lowerClamp)
      .Case("copysign", lowerCopySign)
      .Case("divide", lowerToBinaryOperator<llvm::Instruction::FDiv>)
      .Case("fabs", lowerFabs)
      .Case("fma", lowerToIntrinsic<intrinsic::fma>)
      .Case("mad", lowerToIntrinsic<intrinsic::fmuladd>)
      .Case("mad24", lowerMad24)
      .Case("max", lowerMax)
      .Case("fmax", lowerMax)
      .Case("min", lowerMin)
      .Case("fmin", lowerMin)
      .Case("mix", lowerWithWidenedHalves<lowerMix>)
      .Case("mul24", lowerToBinaryOperator<llvm::Instruction::Mul>)
      .Case("nan", lowerNan)
      .Case("recip", lowerRecip)
      .Case("rotate", lowerRotate)
      .Case("rsqrt", lowerWithWidenedHalves<lowerRsqrt>)
      .Case("smoothstep", lowerWithWidenedHalves<lowerSmoothStep>)
      .Case("sqrt", lowerToIntrinsic<intrinsic::sqrt>)
      .Case("step", lowerStep)
      .Case("upsample", lowerUpsample)
      .Default(nullptr);
}

LaneLowering findRelationalLowering(std::string_view name) {
  using enum llvm::CmpInst::Predicate;
  return llvm::StringSwitch<LaneLowering>(name)
      .Case("bitselect", lowerBitSelect)
      .Case("isequal", lowerComparison<FCMP_OEQ>)
      .Case("isfinite", lowerInfinityComparison<FCMP_OLT>)
      .Case("isgreater", lowerComparison<FCMP_OGT>)
      .Case("isgreaterequal", lowerComparison<FCMP_OGE>)
      .Case("isinf", lowerInfinityComparison<FCMP_OEQ>)
      .Case("isless", lowerComparison<FCMP_OLT>)
      .Case("islessequal", lowerComparison<FCMP_OLE>)
      .Case("islessgreater", lowerComparison<FCMP_ONE>)
      .Case("isnormal", lowerIsNormal)
      .Case("isnotequal", lowerComparison<FCMP_UNE>)
      .Case("isordered", lowerComparison<FCMP_ORD>)
      .Case("isunordered", lowerComparison<FCMP_UNO>)
      .Case("isnan", lowerComparison<FCMP_UNO>)
      .Case("select", lowerSelect)
      .Case("signbit", lowerSignBit)
      .Default(nullptr);
}

} // namespace clsim

// Lowers the built-ins that combine the lanes of a vector: geometric functions, any, all and shuffles.

#include "frontend/builtin-calls/vector_lane.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace clsim {
namespace {

using llvm::Value;

/// Calls the geometric function `name` from the table, which expects `vector` to be padded to four lanes.
Value* callGeometricFunction(BuiltinCall& call, std::string_view name, Values leadingOperands,
                             Value* vector) {
  llvm::Type* type = call.resultType->getScalarType();
  Values lanes = call.ir.extractLanes(vector);
  lanes.resize(4, llvm::ConstantFP::getZero(type));
  leadingOperands.append(lanes);
  const VectorLane operands{call.ir, call.parameters.front().shape.scalar, leadingOperands, type, false};
  return callPureOnLane(findMathFunction(name, operands.type), call.name, operands);
}

Value* lowerLength(BuiltinCall& call) {
  return callGeometricFunction(call, "length", {}, call.arguments[0]);
}

Value* lowerDistance(BuiltinCall& call) {
  return callGeometricFunction(call, "length", {}, call.ir.CreateFSub(call.arguments[0], call.arguments[1]));
}

Value* lowerNormalize(BuiltinCall& call) {
  return mapLanes(call, call.resultType, [&](const VectorLane& lane) {
    return callGeometricFunction(call, "normalize", lane.arguments, call.arguments[0]);
  });
}

Value* lowerDot(BuiltinCall& call) {
  if (!getScalarInfo(call.parameters[0].shape.scalar).isFloat)
    return lowerIntegerDot(call);
  const Values a = call.ir.extractLanes(call.arguments[0]);
  const Values b = call.ir.extractLanes(call.arguments[1]);
  Value* sum = call.ir.CreateFMul(a[0], b[0]);
  for (std::size_t lane = 1; lane < a.size(); ++lane)
    sum = call.ir.CreateIntrinsic(llvm::Intrinsic::fmuladd, call.resultType, {a[lane], b[lane], sum});
  return sum;
}

Value* lowerCross(BuiltinCall& call) {
  const Values a = call.ir.extractLanes(call.arguments[0]);
  const Values b = call.ir.extractLanes(call.arguments[1]);
  Values result(a.size(), llvm::ConstantFP::getZero(call.resultType->getScalarType()));
  for (unsigned lane = 0; lane < 3; ++lane) {
    const unsigned next = (lane + 1) % 3;
    const unsigned last = (lane + 2) % 3;
    Value* minuend = call.ir.CreateFMul(a[next], b[last]);
    result[lane] = call.ir.CreateFSub(minuend, call.ir.CreateFMul(a[last], b[next]));
  }
  return call.ir.combineLanes(result, call.resultType);
}

template <llvm::Instruction::BinaryOps Combine>
Value* lowerTopBitReduction(BuiltinCall& call) {
  const Values lanes = call.ir.extractLanes(call.arguments[0]);
  Value* combined = lanes.front();
  for (Value* lane : llvm::drop_begin(lanes))
    combined = call.ir.CreateBinOp(Combine, combined, lane);
  Value* topBit = call.ir.CreateLShr(combined, combined->getType()->getIntegerBitWidth() - 1);
  return call.ir.CreateZExtOrTrunc(topBit, call.resultType);
}

/// Selects `candidates[index]` with one level of selects per low bit of `index`. The other bits of `index`,
/// and the unselected candidates, may be undefined.
Value* emitSelectTree(IrEmitter& ir, Values candidates, Value* index) {
  for (unsigned bit = 0; candidates.size() > 1; ++bit) {
    Value* isOdd = ir.CreateTrunc(ir.CreateLShr(index, bit), ir.getInt1Ty());
    for (std::size_t pair = 0; pair < candidates.size() / 2; ++pair)
      candidates[pair] = ir.CreateSelect(isOdd, candidates[2 * pair + 1], candidates[2 * pair]);
    candidates.truncate(candidates.size() / 2);
  }
  return candidates.front();
}

Value* lowerShuffle(BuiltinCall& call) {
  Values candidates;
  for (Value* vector : llvm::drop_end(call.arguments))
    candidates.append(call.ir.extractLanes(vector));
  Values result;
  for (Value* index : call.ir.extractLanes(call.arguments.back()))
    result.push_back(emitSelectTree(call.ir, candidates, index));
  return call.ir.combineLanes(result, call.resultType);
}

} // namespace

BuiltinLowering findVectorBuiltin(std::string_view name) {
  return llvm::StringSwitch<llvm::Value* (*)(BuiltinCall&)>(name)
      .Case("all", lowerTopBitReduction<llvm::Instruction::And>)
      .Case("any", lowerTopBitReduction<llvm::Instruction::Or>)
      .Case("cross", lowerCross)
      .Case("distance", lowerDistance)
      .Case("dot", lowerDot)
      .Case("length", lowerLength)
      .Case("normalize", lowerNormalize)
      .Case("shuffle", lowerShuffle)
      .Case("shuffle2", lowerShuffle)
      .Default(nullptr);
}

} // namespace clsim

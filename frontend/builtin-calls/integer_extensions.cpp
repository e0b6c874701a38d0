// Lowers the integer dot products and AMD's media functions.

#include "builtins/media_functions.hpp"
#include "frontend/builtin-calls/vector_lane.hpp"

namespace clsim {
namespace {

using llvm::Value;

/// Returns the dot product of `left` and `right`, added with saturation to the third argument of `call`, if
/// any.
Value* emitByteDotProduct(BuiltinCall& call, const Values& left, const Values& right,
                          std::array<bool, 2> isSigned) {
  IrEmitter& ir = call.ir;
  Value* sum = ir.getInt32(0);
  for (const auto [leftByte, rightByte] : llvm::zip(left, right)) {
    Value* first = ir.CreateIntCast(leftByte, ir.getInt32Ty(), isSigned[0]);
    Value* second = ir.CreateIntCast(rightByte, ir.getInt32Ty(), isSigned[1]);
    sum = ir.CreateAdd(sum, ir.CreateMul(first, second));
  }
  if (call.arguments.size() == 2)
    return sum;
  return ir.callPure(findIntegerFunction("add_sat", call.parameters[2].shape.scalar),
                     {sum, call.arguments[2]}, call.resultType);
}

Values splitIntoBytes(IrEmitter& ir, Value* word) {
  Values bytes;
  for (unsigned shift = 0; shift < 32; shift += 8)
    bytes.push_back(ir.CreateTrunc(ir.CreateLShr(word, shift), ir.getInt8Ty()));
  return bytes;
}

/// Lowers a dot product of bytes that are packed in uints. The name encodes the signedness of the two
/// operands, as in "_4x8packed_us_int".
Value* lowerPackedDot(BuiltinCall& call) {
  const llvm::StringRef signs = llvm::StringRef(call.name).split("packed_").second;
  const Values left = splitIntoBytes(call.ir, call.arguments[0]);
  return emitByteDotProduct(call, left, splitIntoBytes(call.ir, call.arguments[1]),
                            {signs[0] == 's', signs[1] == 's'});
}

Value* lowerMediaFunction(BuiltinCall& call) {
  const PureFunction function = findMediaFunction(call.name, call.parameters[0].shape.scalar);
  if (call.resultType->isVectorTy())
    return mapLanes(call, call.resultType,
                    [&](const VectorLane& lane) { return callPureOnLane(function, call.name, lane); });
  Values operands;
  for (Value* argument : call.arguments)
    llvm::append_range(operands, call.ir.extractLanes(argument));
  return call.ir.callPure(function, operands, call.resultType);
}

} // namespace

llvm::Value* lowerIntegerDot(BuiltinCall& call) {
  const Values left = call.ir.extractLanes(call.arguments[0]);
  return emitByteDotProduct(call, left, call.ir.extractLanes(call.arguments[1]),
                            {getScalarInfo(call.parameters[0].shape.scalar).isSigned,
                             getScalarInfo(call.parameters[1].shape.scalar).isSigned});
}

BuiltinLowering findIntegerExtensionBuiltin(std::string_view name) {
  if (name == "dot_acc_sat")
    return lowerIntegerDot;
  if (name.starts_with("dot_4x8packed_") || name.starts_with("dot_acc_sat_4x8packed_"))
    return lowerPackedDot;
  return findMediaFunction(name, Scalar::UInt) != nullptr ? lowerMediaFunction : BuiltinLowering();
}

} // namespace clsim

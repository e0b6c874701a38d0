// Lowers the work-item functions, such as `get_global_id`, to reads of `clsim.input`.

#include "frontend/builtin-calls/work_items.hpp"

#include "core/value.hpp"
#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/checked_calls.hpp"

#include <llvm/ADT/StringMap.h>

namespace clsim {
namespace {

/// Returns the product of the three per-dimension sizes that start at the input index `firstInput`.
llvm::Value* emitVolume(IrEmitter& ir, unsigned firstInput) {
  return ir.CreateMul(ir.CreateMul(callInput(ir, firstInput), callInput(ir, firstInput + 1)),
                      callInput(ir, firstInput + 2));
}

llvm::Value* emitSubGroupCount(IrEmitter& ir, llvm::Value* itemCount) {
  llvm::Value* size = callInput(ir, input::kSubGroupSize);
  return ir.CreateUDiv(ir.CreateAdd(itemCount, ir.CreateSub(size, ir.getInt64(1))), size);
}

llvm::Value* emitGlobalLinearId(IrEmitter& ir) {
  llvm::Value* id = ir.getInt64(0);
  for (unsigned d = 3; d-- > 0;)
    id = ir.CreateAdd(
        ir.CreateMul(id, callInput(ir, input::kGlobalSize + d)),
        ir.CreateSub(callInput(ir, input::kGlobalId + d), callInput(ir, input::kGlobalOffset + d)));
  return id;
}

/// Returns the lowering of a query that reads the input `firstInput + dimension`, or returns `defaultValue`
/// for a dimension above 2.
BuiltinLowering makeDimensionQuery(unsigned firstInput, std::uint64_t defaultValue) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    const auto* constantDimension = llvm::dyn_cast<llvm::ConstantInt>(call.arguments[0]);
    unsigned& dimensionCount = ir.getLowering().model.dimensions;
    if (call.name.ends_with("_id") && constantDimension != nullptr && constantDimension->getZExtValue() < 3)
      dimensionCount = std::max<unsigned>(dimensionCount, constantDimension->getZExtValue() + 1);
    llvm::Value* result = ir.getInt64(defaultValue);
    for (unsigned d = 0; d < 3; ++d)
      if (llvm::Value* matches = ir.CreateICmpEQ(call.arguments[0], ir.getInt32(d)); matches != ir.getFalse())
        result = ir.CreateSelect(matches, callInput(ir, firstInput + d), result);
    return result;
  };
}

BuiltinLowering makeScalarQuery(llvm::Value* (*emitValue)(IrEmitter&)) {
  return [=](BuiltinCall& call) { return call.ir.fromWord(emitValue(call.ir), call.resultType); };
}

} // namespace

llvm::Value* emitLocalSize(IrEmitter& ir, unsigned dimension) {
  return callInput(ir, input::kLocalSize + dimension);
}

llvm::Value* emitSubGroupLocalId(IrEmitter& ir) {
  return ir.CreateURem(callInput(ir, input::kLocalLinearId), callInput(ir, input::kSubGroupSize));
}

llvm::Value* emitSubGroupSize(IrEmitter& ir) {
  llvm::Value* firstLinearId = ir.CreateSub(callInput(ir, input::kLocalLinearId), emitSubGroupLocalId(ir));
  return ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, callInput(ir, input::kSubGroupSize),
                                  ir.CreateSub(emitVolume(ir, input::kLocalSize), firstLinearId));
}

llvm::Value* emitMaxSubGroupSize(IrEmitter& ir) {
  return ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, callInput(ir, input::kSubGroupSize),
                                  emitVolume(ir, input::kEnqueuedLocalSize));
}

BuiltinLowering findWorkItemBuiltin(std::string_view name) {
  static const llvm::StringMap<BuiltinLowering> kTable = {
      {"get_global_id", makeDimensionQuery(input::kGlobalId, 0)},
      {"get_local_id", makeDimensionQuery(input::kLocalId, 0)},
      {"get_group_id", makeDimensionQuery(input::kGroupId, 0)},
      {"get_global_offset", makeDimensionQuery(input::kGlobalOffset, 0)},
      {"get_global_size", makeDimensionQuery(input::kGlobalSize, 1)},
      {"get_local_size", makeDimensionQuery(input::kLocalSize, 1)},
      {"get_enqueued_local_size", makeDimensionQuery(input::kEnqueuedLocalSize, 1)},
      {"get_num_groups", makeDimensionQuery(input::kGroupCount, 1)},
      {"get_work_dim",
       makeScalarQuery([](IrEmitter& ir) -> llvm::Value* { return callInput(ir, input::kDimensions); })},
      {"get_local_linear_id",
       makeScalarQuery([](IrEmitter& ir) -> llvm::Value* { return callInput(ir, input::kLocalLinearId); })},
      {"get_global_linear_id", makeScalarQuery(emitGlobalLinearId)},
      {"get_sub_group_local_id", makeScalarQuery(emitSubGroupLocalId)},
      {"get_sub_group_size", makeScalarQuery(emitSubGroupSize)},
      {"get_max_sub_group_size", makeScalarQuery(emitMaxSubGroupSize)},
      {"get_sub_group_id", makeScalarQuery([](IrEmitter& ir) {
         return ir.CreateUDiv(callInput(ir, input::kLocalLinearId), callInput(ir, input::kSubGroupSize));
       })},
      {"get_num_sub_groups", makeScalarQuery([](IrEmitter& ir) {
         return emitSubGroupCount(ir, emitVolume(ir, input::kLocalSize));
       })},
      {"get_enqueued_num_sub_groups", makeScalarQuery([](IrEmitter& ir) {
         return emitSubGroupCount(ir, emitVolume(ir, input::kEnqueuedLocalSize));
       })},
  };
  return kTable.lookup(name);
}

} // namespace clsim

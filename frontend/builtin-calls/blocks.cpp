#include "frontend/builtin-calls/blocks.hpp"

#include "frontend/builtin-calls/work_items.hpp"

namespace clsim {
namespace {

using llvm::Value;

/// Stores `rows` to a block in a buffer if `isWrite`, and otherwise replaces them with the loaded values.
void lowerBufferBlockAccess(BuiltinCall& call, Values& rows, bool isWrite) {
  IrEmitter& ir = call.ir;
  Value* block = call.arguments[0];
  emitUniformArgumentCheck(call, ir.toWord(block), "pointer");
  Value* index = emitSubGroupLocalId(ir);
  for (Value*& row : rows) {
    Value* element = ir.CreateGEP(row->getType(), block, index);
    if (isWrite)
      ir.CreateStore(row, element);
    else
      row = ir.CreateLoad(row->getType(), element);
    index = ir.CreateAdd(index, emitMaxSubGroupSize(ir));
  }
}

template <class Op>
const Op& addRawImageSite(BuiltinCall& call, unsigned elementSize) {
  Op& site = call.addSite<Op>();
  site.space = AddressSpace::Global;
  site.texelType = getIntegerScalar(elementSize, false);
  site.isRaw = true;
  return site;
}

void lowerImageBlockAccess(BuiltinCall& call, Values& rows, bool isWrite) {
  IrEmitter& ir = call.ir;
  Value* image = call.arguments[0];
  const Values topLeft = ir.extractLanes(call.arguments[1]);
  emitUniformArgumentCheck(call, topLeft[0], "x coordinate");
  emitUniformArgumentCheck(call, topLeft[1], "y coordinate");
  const unsigned elementSize = rows.front()->getType()->getIntegerBitWidth() / 8;
  Value* lane = ir.CreateTrunc(emitSubGroupLocalId(ir), ir.getInt32Ty());
  std::array<Value*, 3> coordinates = {ir.CreateAdd(topLeft[0], ir.CreateMul(lane, ir.getInt32(elementSize))),
                                       topLeft[1], ir.getInt32(0)};
  for (Value*& row : rows) {
    if (isWrite) {
      ir.emitOperation(addRawImageSite<op::ImageWrite>(call, elementSize),
                       {.image = image, .coordinates = coordinates, .color = {row, row, row, row}});
    } else {
      const Values channels =
          ir.emitOperation(addRawImageSite<op::ImageRead>(call, elementSize),
                           {.image = image, .sampler = ir.getInt64(0), .coordinates = coordinates});
      row = ir.fromWord(channels.front(), row->getType());
    }
    coordinates[1] = ir.CreateAdd(coordinates[1], ir.getInt32(1));
  }
}

} // namespace

llvm::Value* lowerBlockAccess(BuiltinCall& call) {
  const bool isWrite = call.resultType->isVoidTy();
  Values rows =
      call.ir.extractLanes(isWrite ? call.arguments.back() : llvm::Constant::getNullValue(call.resultType));
  (call.parameters[0].opaqueType.empty() ? lowerBufferBlockAccess : lowerImageBlockAccess)(call, rows,
                                                                                           isWrite);
  return isWrite ? nullptr : call.ir.combineLanes(rows, call.resultType);
}

} // namespace clsim

// Replaces each memcpy, memmove or memset of a small constant size with a vector load and store.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <cassert>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxExpandedLanes = 64;

void expandMemIntrinsic(Lowering& lowering, llvm::MemIntrinsic& call, std::uint64_t size) {
  assert(size != 0 && "a vector type needs at least one lane");
  const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  const llvm::Align alignment = call.getDestAlign().valueOrOne();
  const std::uint64_t laneBytes = std::min<std::uint64_t>(llvm::commonAlignment(alignment, size).value(), 8);
  if (size / laneBytes > kMaxExpandedLanes)
    return;
  IrEmitter ir(lowering, &call);
  llvm::Type* laneType = ir.getIntNTy(8 * laneBytes);
  llvm::Value* value = nullptr;
  if (copy != nullptr) {
    value = ir.CreateAlignedLoad(llvm::FixedVectorType::get(laneType, size / laneBytes), copy->getRawSource(),
                                 copy->getSourceAlign(), call.isVolatile());
  } else {
    llvm::Value* byte = ir.CreateZExt(llvm::cast<llvm::MemSetInst>(call).getValue(), laneType);
    llvm::Value* splatMultiplier = llvm::ConstantInt::get(laneType, makeByteMask(laneBytes) / 0xFF);
    value = ir.CreateVectorSplat(size / laneBytes, ir.CreateMul(byte, splatMultiplier));
  }
  setPaddingMetadata(*ir.CreateAlignedStore(value, call.getRawDest(), alignment, call.isVolatile()),
                     lowering.getCopyPadding(call));
  call.eraseFromParent();
}

} // namespace

void expandSmallCopies(Lowering& lowering) {
  for (llvm::MemIntrinsic* call : collectInstructions<llvm::MemIntrinsic>(*lowering.function))
    if (const auto* size = llvm::dyn_cast<llvm::ConstantInt>(call->getLength());
        size != nullptr && !size->isZero())
      expandMemIntrinsic(lowering, *call, size->getZExtValue());
}

} // namespace clsim

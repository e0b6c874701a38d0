// Clang reads a vector component by loading the full vector, and writes one with a load, an update and a
// store of the full vector. Without this pass, accesses to different components would race, and uninitialized
// components would be read.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <cassert>

namespace clsim {
namespace {

/// For each lane of a vector in memory, the value that is read from it or written to it, or null.
using LaneValues = Values;

/// Returns the alignment of lane `index` that follows from the alignment of `vectorLoad`.
llvm::Align getLaneAlignment(const llvm::LoadInst& vectorLoad, const llvm::Value* index) {
  const auto* constantIndex = llvm::dyn_cast<llvm::ConstantInt>(index);
  return llvm::commonAlignment(vectorLoad.getAlign(),
                               (constantIndex != nullptr ? constantIndex->getZExtValue() : 1) *
                                   vectorLoad.getType()->getScalarSizeInBits() / 8);
}

/// Calls `callback(first, count, address, alignment)` for each run of adjacent non-null `lanes`.
template <class Callback>
void forEachLaneRun(IrEmitter& ir, llvm::LoadInst& vectorLoad, const LaneValues& lanes, Callback callback) {
  llvm::Type* lane = vectorLoad.getType()->getScalarType();
  for (unsigned first = 0; first < lanes.size(); ++first) {
    unsigned count = 0;
    while (first + count < lanes.size() && lanes[first + count] != nullptr)
      ++count;
    if (count != 0)
      callback(first, count, ir.CreateConstGEP1_64(lane, vectorLoad.getPointerOperand(), first),
               getLaneAlignment(vectorLoad, ir.getInt64(first)));
    first += count;
  }
}

llvm::Type* getRunType(const llvm::LoadInst& vectorLoad, unsigned count) {
  llvm::Type* lane = vectorLoad.getType()->getScalarType();
  return count == 1 ? lane : llvm::FixedVectorType::get(lane, count);
}

/// Returns the address of `v[index]`. As for an array, an out-of-range `index` points outside the vector.
llvm::Value* emitLaneAddress(IrEmitter& ir, llvm::LoadInst& vectorLoad, llvm::Value* index) {
  return ir.CreateGEP(vectorLoad.getType()->getScalarType(), vectorLoad.getPointerOperand(), index);
}

/// Returns the store that is the only user of `update` and writes it to the address of `vectorLoad`, or null.
llvm::StoreInst* findWriteBack(const llvm::LoadInst& vectorLoad, llvm::Instruction& update) {
  auto* store = update.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(update.user_back()) : nullptr;
  return store != nullptr && store->getPointerOperand() == vectorLoad.getPointerOperand() ? store : nullptr;
}

void narrowStore(IrEmitter& ir, llvm::LoadInst& vectorLoad, llvm::Instruction& update,
                 llvm::StoreInst& store) {
  assert(store.getValueOperand() == &update && "the store must write back the updated vector");
  if (llvm::isa<llvm::InsertElementInst>(update)) {
    ir.CreateAlignedStore(update.getOperand(1), emitLaneAddress(ir, vectorLoad, update.getOperand(2)),
                          getLaneAlignment(vectorLoad, update.getOperand(2)), store.isVolatile());
  } else {
    const auto& shuffle = llvm::cast<llvm::ShuffleVectorInst>(update);
    LaneValues lanes(countVectorLanes(vectorLoad.getType()));
    for (unsigned lane = 0; lane < lanes.size(); ++lane)
      if (const int sourceLane = shuffle.getMaskValue(lane);
          sourceLane >= 0 && sourceLane != static_cast<int>(lane))
        lanes[lane] = ir.CreateExtractElement(shuffle.getOperand(1), sourceLane - lanes.size());
    forEachLaneRun(ir, vectorLoad, lanes,
                   [&](unsigned first, unsigned count, llvm::Value* address, llvm::Align alignment) {
                     ir.CreateAlignedStore(ir.combineLanes(llvm::ArrayRef(lanes).slice(first, count),
                                                           getRunType(vectorLoad, count)),
                                           address, alignment, store.isVolatile());
                   });
  }
  store.eraseFromParent();
  update.eraseFromParent();
  vectorLoad.eraseFromParent();
}

void narrowSwizzle(IrEmitter& ir, llvm::LoadInst& vectorLoad, const llvm::ShuffleVectorInst& swizzle) {
  LaneValues lanes(countVectorLanes(vectorLoad.getType()));
  for (const int sourceLane : swizzle.getShuffleMask())
    if (sourceLane >= 0 && sourceLane < static_cast<int>(lanes.size()))
      lanes[sourceLane] = &vectorLoad;
  if (!llvm::is_contained(lanes, nullptr))
    return;
  llvm::Value* partialVector = llvm::Constant::getNullValue(vectorLoad.getType());
  forEachLaneRun(ir, vectorLoad, lanes,
                 [&](unsigned first, unsigned count, llvm::Value* address, llvm::Align alignment) {
                   for (llvm::Value* lane : ir.extractLanes(ir.CreateAlignedLoad(
                            getRunType(vectorLoad, count), address, alignment, vectorLoad.isVolatile())))
                     partialVector = ir.CreateInsertElement(partialVector, lane, first++);
                 });
  replaceAndErase(&vectorLoad, partialVector);
}

/// Returns whether each lane of `shuffle` is either the same lane of its first operand, or comes from the
/// second.
bool isBlend(const llvm::ShuffleVectorInst& shuffle) {
  const int lanes = static_cast<int>(countVectorLanes(shuffle.getType()));
  for (int lane = 0; lane < lanes; ++lane)
    if (const int sourceLane = shuffle.getMaskValue(lane); sourceLane != lane && sourceLane < lanes)
      return false;
  return !shuffle.changesLength();
}

void narrowLoad(Lowering& lowering, llvm::LoadInst& vectorLoad) {
  auto* user = llvm::cast<llvm::Instruction>(vectorLoad.user_back());
  auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(user);
  if (user->getOperand(0) != &vectorLoad)
    return;
  IrEmitter ir(lowering, &vectorLoad);
  if (auto* extract = llvm::dyn_cast<llvm::ExtractElementInst>(user)) {
    const auto* index = llvm::dyn_cast<llvm::Instruction>(extract->getIndexOperand());
    if (index != nullptr)
      ir.SetInsertPoint(extract);
    replaceAndErase(extract, ir.CreateAlignedLoad(extract->getType(),
                                                  emitLaneAddress(ir, vectorLoad, extract->getIndexOperand()),
                                                  getLaneAlignment(vectorLoad, extract->getIndexOperand()),
                                                  vectorLoad.isVolatile()));
    vectorLoad.eraseFromParent();
  } else if (llvm::StoreInst* store = findWriteBack(vectorLoad, *user);
             store != nullptr &&
             (llvm::isa<llvm::InsertElementInst>(user) || (shuffle && isBlend(*shuffle)))) {
    IrEmitter storeEmitter(lowering, store);
    narrowStore(storeEmitter, vectorLoad, *user, *store);
  } else if (shuffle != nullptr) {
    narrowSwizzle(ir, vectorLoad, *shuffle);
  }
}

/// Returns whether `vectorLoad` is the unused load that Clang emits before a store that names every lane,
/// such as `v.zyxw = a`.
bool isDeadLoadBeforeStore(const llvm::LoadInst& vectorLoad) {
  const llvm::Instruction* next = vectorLoad.getNextNode();
  while (llvm::isa<llvm::ShuffleVectorInst>(next))
    next = next->getNextNode();
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(next);
  return vectorLoad.use_empty() && store != nullptr &&
         store->getPointerOperand() == vectorLoad.getPointerOperand() &&
         store->getDebugLoc() == vectorLoad.getDebugLoc();
}

} // namespace

void narrowComponentAccesses(Lowering& lowering) {
  for (llvm::LoadInst* load : collectInstructions<llvm::LoadInst>(*lowering.function)) {
    if (!load->getType()->isVectorTy())
      continue;
    if (load->hasOneUse())
      narrowLoad(lowering, *load);
    else if (isDeadLoadBeforeStore(*load))
      load->eraseFromParent();
  }
}

} // namespace clsim

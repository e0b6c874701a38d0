// Inserts definedness checks for branch conditions, passes each loop latch whether the loop state changed,
// and
// completes the model's sites, loops and objects.

#include "frontend/checked_calls.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/Dominators.h>

namespace clsim {
namespace {

void checkCondition(Lowering& lowering, llvm::Instruction& branch) {
  auto* condition = llvm::dyn_cast<llvm::Instruction>(branch.getOperand(0));
  if (condition == nullptr)
    return;
  IrEmitter ir(lowering, &branch);
  if (condition->getDebugLoc() && condition->getDebugLoc().getLine() != 0 &&
      llvm::isa<llvm::CmpInst>(condition))
    ir.SetCurrentDebugLocation(condition->getDebugLoc());
  ir.emitOperation(ir.addSite<op::CheckDefined>(), {condition});
}

/// Passes `latch` whether the iteration changed the loop's state, which is the phis of the loop header. Does
/// nothing if a `goto` enters the loop elsewhere.
void emitLoopStateComparison(Lowering& lowering, llvm::CallInst& latch,
                             const llvm::DominatorTree& dominators) {
  llvm::BasicBlock* block = latch.getParent();
  llvm::BasicBlock* header = block->getSingleSuccessor();
  if (!dominators.dominates(header, block))
    return;
  latch.moveBefore(*block, block->getTerminator()->getIterator());
  IrEmitter ir(lowering, &latch);
  llvm::Value* changed = ir.getFalse();
  for (llvm::PHINode& phi : header->phis()) {
    llvm::Value* oldValue = &phi;
    llvm::Value* newValue = phi.getIncomingValueForBlock(block);
    if (phi.getType()->isFloatingPointTy() && !phi.getType()->isHalfTy()) {
      oldValue = callCanonical(ir, oldValue);
      newValue = callCanonical(ir, newValue);
    }
    llvm::Type* integerType = ir.getIntNTy(phi.getType()->getScalarSizeInBits());
    changed = ir.CreateOr(changed, ir.CreateICmpNE(ir.CreateBitCast(oldValue, integerType),
                                                   ir.CreateBitCast(newValue, integerType)));
  }
  setOperand(latch, kOperandIndices<op::LoopLatch>.changed, ir.toWord(changed));
}

bool mayAccessSharedMemory(const Site& site) {
  const MemorySite* access = asMemorySite(site);
  if (site.is<op::Load, op::Store, op::Atomic>())
    return access->space != AddressSpace::Private && access->space != AddressSpace::Constant;
  return access != nullptr;
}

void updateEnclosingLoops(KernelModel& model, const Site& site) {
  if (!site.isSyncPoint() && !mayAccessSharedMemory(site))
    return;
  for (LoopId id = site.loop; id != kNoLoop; id = model.loops[id].parent) {
    Loop& loop = model.loops[id];
    loop.hasSharedEffects = loop.mayPoll = true;
    loop.hasSyncPoint = loop.hasSyncPoint || site.isSyncPoint();
  }
}

/// Estimates which objects need race shadow memory, and at which granularity. A wrong estimate only causes a
/// restart.
void updateAccessedObjects(KernelModel& model, const MemorySite& site) {
  const auto updateObject = [&](MemoryObject& object) {
    if (object.space == AddressSpace::Constant)
      return;
    const bool isConst = object.parameterIndex && model.signature.parameters[*object.parameterIndex].isConst;
    object.mayBeWritten = object.mayBeWritten || (!site.is<op::Load>() && (site.object != 0 || !isConst));
    object.granuleSize =
        std::min(object.granuleSize, 1U << std::countr_zero(site.getByteCount() | site.alignment));
  };
  if (site.object != 0)
    return updateObject(model.objects[site.object]);
  for (MemoryObject& object : model.objects)
    if (object.space == site.space || site.space == AddressSpace::Generic)
      updateObject(object);
}

/// Returns whether `result` has a use, ignoring the casts and extractions that the lowering of a built-in
/// inserts.
bool isResultUsed(const llvm::Value& result) {
  return llvm::any_of(result.users(), [](const llvm::User* user) {
    return !llvm::isa<llvm::ExtractValueInst, llvm::CastInst>(user) || isResultUsed(*user);
  });
}

/// Numbers the sites of `operations` in layout order, and updates the loops and objects that each one
/// affects.
void completeModel(Lowering& lowering, const std::vector<llvm::CallInst*>& operations) {
  KernelModel& model = lowering.model;
  for (MemoryObject& object : model.objects)
    object.mayBeWritten = object.space == AddressSpace::Local;
  std::uint32_t position = 0;
  for (const llvm::CallInst* call : operations) {
    Site& site = model.sites[getSelector(*call)];
    if (!site.is<op::LoopEntry>())
      site.loop = lowering.loopByBlock.at(call->getParent());
    if (site.is<op::Copy>()) {
      site.as<op::Copy>().sourceLoad->position = ++position;
      site.as<op::Copy>().sourceLoad->loop = site.loop;
    }
    site.position = ++position;
    model.usesSubGroups = model.usesSubGroups || site.syncScope != SyncScope::WorkGroup;
    if (site.is<op::Atomic>())
      site.as<op::Atomic>().isResultUsed = isResultUsed(*call);
    updateEnclosingLoops(model, site);
    if (site.is<op::Load, op::Store, op::Atomic>())
      updateAccessedObjects(model, *asMemorySite(site));
  }

  for (const Loop& loop : model.loops)
    model.loopDepth = std::max(model.loopDepth, loop.depth + 1);
}

} // namespace

void finalizeControlFlow(Lowering& lowering) {
  KernelModel& model = lowering.model;
  for (llvm::BasicBlock& block : *lowering.function)
    if (llvm::isa<llvm::SwitchInst>(block.getTerminator()) || block.getTerminator()->getNumSuccessors() > 1)
      checkCondition(lowering, *block.getTerminator());
  std::vector<llvm::CallInst*> operations = collectInstructions<llvm::CallInst>(*lowering.function);
  std::erase_if(operations,
                [](llvm::CallInst* call) { return classifyCall(*call) != CheckedCallKind::Perform; });
  completeModel(lowering, operations);

  const bool hasSyncPoint = llvm::any_of(model.sites, [](const Site& site) { return site.isSyncPoint(); });
  const llvm::DominatorTree dominators(*lowering.function);

  for (llvm::CallInst* call : operations) {
    const Site& site = model.sites[getSelector(*call)];
    if (site.is<op::LoopLatch>())
      emitLoopStateComparison(lowering, *call, dominators);
    else if (site.is<op::Return>() && !hasSyncPoint)
      call->eraseFromParent();
  }
  // trackDefinedness needs a site, and must not modify the model, which all variants share.
  model.guardSite =
      IrEmitter(lowering, lowering.function->getEntryBlock().getTerminator()).addSite<op::GuardDefined>().id;
}

} // namespace clsim

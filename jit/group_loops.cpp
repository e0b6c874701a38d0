// Under the forward schedule, each work-item of a group runs to its next barrier, in order. That needs no
// fibers:
//
//   resumeIndex = the kernel's entry
//   repeat:
//     for each work-item:  run from resumeIndex until it stops at a barrier or exits
//     if the stops differ:  bail out to fibers, which diagnose the divergence
//     if they exited:  return
//     apply the barrier;  resumeIndex = just after it
//
// The kernel's code is not duplicated: each barrier becomes a jump out of it and a jump back in. A value that
// is live across a barrier is spilled to the work-item's frame.
//
// The code also bails out where fibers might use another order: at a loop that appears to poll, or at a very
// long loop.

#include "jit/group_loops.hpp"

#include "frontend/checked_ir.hpp"
#include "runtime/operations/entry_points.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cassert>

namespace clsim {
namespace {

// A work-item's stop is encoded in one word: its barrier's flags, scope and index, or 0 for the kernel's
// exit.
constexpr unsigned kScopeShift = 24;
constexpr unsigned kFlagsShift = 32;
constexpr Word kScopeMask = 0xFF;
constexpr Word kBarrierIndexMask = (Word{1} << kScopeShift) - 1;

constexpr Word kHashMultiplier = 0x9E3779B97F4A7C15;
constexpr Word kInterruptPollPeriod = 1U << 16U;

class GroupLoopBuilder {
public:
  GroupLoopBuilder(RuntimeCalls& calls, const KernelModel& kernel, CodeVariant variant)
      : calls_(calls), ir_(calls.ir), function_(calls.getFunction()), kernel_(kernel), variant_(variant),
        prologue_(&function_.getEntryBlock()),
        kernelEntry_(prologue_->splitBasicBlock(prologue_->getFirstNonPHIOrDbgOrAlloca())) {}

  GroupLoops buildLoops() {
    std::vector<llvm::Instruction*> originalInsts;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(kernelEntry_))
      for (llvm::Instruction& instruction : *block)
        originalInsts.push_back(&instruction);
    hasBarriers_ = llvm::any_of(originalInsts, [&](const llvm::Instruction* instruction) {
      const Site* site = findPerformedSite(*instruction, kernel_);
      return site != nullptr && site->is<op::Barrier>();
    });

    emitPrologue();
    emitRoundStart();
    emitItemStart();
    emitItemEnd();
    emitRoundEnd();
    for (llvm::Instruction* instruction : originalInsts)
      rewriteInstruction(*instruction);

    llvm::DominatorTree dominators(function_);
    spillAcrossBarriers(dominators);
    llvm::PromoteMemToReg(variables_, dominators);
    return result_;
  }

private:
  /// Creates a 64-bit stack variable, which buildLoops() promotes to a register.
  llvm::AllocaInst* createVariable() {
    return variables_.emplace_back(
        llvm::IRBuilder<>(prologue_, prologue_->begin()).CreateAlloca(ir_.getInt64Ty()));
  }
  llvm::Value* loadWord(llvm::Value* address) { return ir_.CreateLoad(ir_.getInt64Ty(), address); }
  void storeWord(llvm::Value* address, llvm::Value* word) { ir_.CreateStore(word, address); }
  llvm::Value* getWord(Word value) { return ir_.getInt64(value); }
  llvm::BasicBlock* createBlock() { return llvm::BasicBlock::Create(function_.getContext(), "", &function_); }

  llvm::Value* emitGroupInput(unsigned index) {
    return calls_.callInline<Word>("clsimGetItemInput", calls_.getItem(), index);
  }

  void emitPrologue() {
    prologue_->getTerminator()->setSuccessor(0, roundStart_);
    ir_.SetInsertPoint(prologue_->getTerminator());
    for (unsigned d = 0; d < 3; ++d) {
      localSize_[d] = emitGroupInput(input::kLocalSize + d);
      firstGlobalId_[d] = emitGroupInput(input::kGlobalId + d);
    }
    storeWord(resumeIndex_, getWord(0));
    storeWord(minStepsLeft_, calls_.callInline<Word>("clsimGetStepLimit", calls_.getItem()));
  }

  void emitRoundStart() {
    ir_.SetInsertPoint(roundStart_);
    for (llvm::AllocaInst* counter : {linearId_, localId_[0], localId_[1], localId_[2], stopBitsOr_})
      storeWord(counter, getWord(0));
    storeWord(stopBitsAnd_, getWord(~Word{0}));
    // Conservatively charge every work-item the step count of the one that has taken the most steps.
    stepsLeftInRound_ = loadWord(minStepsLeft_);
    for (unsigned isGlobal = 0; isGlobal < 2; ++isGlobal)
      phases_[isGlobal] = calls_.callInline<Word>("clsimGetPhase", calls_.getItem(), isGlobal);
    ir_.CreateBr(itemStart_);
  }

  void emitItemStart() {
    ir_.SetInsertPoint(itemStart_);
    llvm::Value* linearId = ids_[input::kLocalLinearId] = loadWord(linearId_);
    for (unsigned d = 0; d < 3; ++d) {
      ids_[input::kLocalId + d] = loadWord(localId_[d]);
      ids_[input::kGlobalId + d] = ir_.CreateAdd(firstGlobalId_[d], ids_[input::kLocalId + d]);
    }
    for (unsigned isGlobal = 0; isGlobal < 2; ++isGlobal)
      result_.raceTags[isGlobal] = calls_.callInline<Word>("clsimMakeTag", phases_[isGlobal], linearId);
    calls_.callInline("clsimSetLocalId", calls_.getItem(), linearId);

    result_.privateData = calls_.getParameter(KernelParameter::PrivateData);
    if (hasBarriers_ && kernel_.privateBytes != 0) {
      result_.privateBytes = 2 * kernel_.privateBytes;
      result_.privateData =
          ir_.CreatePtrAdd(result_.privateData, ir_.CreateMul(linearId, getWord(result_.privateBytes)));
      calls_.callInline("clsimSetPrivateMemory", calls_.getItem(), result_.privateData, kernel_.privateBytes);
    }
    storeWord(stepsLeft_, stepsLeftInRound_);
    storeWord(pathHash_, getWord(0));
    resumeSwitch_ = ir_.CreateSwitch(loadWord(resumeIndex_), kernelEntry_);
  }

  void emitItemEnd() {
    ir_.SetInsertPoint(itemEnd_);
    if (hasBarriers_) {
      // Work-items that started the round together and passed the same latches are in the same loop
      // iterations.
      llvm::Value* stop = ir_.CreateAdd(loadWord(stop_), loadWord(pathHash_));
      storeWord(stopBitsOr_, ir_.CreateOr(loadWord(stopBitsOr_), stop));
      storeWord(stopBitsAnd_, ir_.CreateAnd(loadWord(stopBitsAnd_), stop));
      storeWord(minStepsLeft_, ir_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, loadWord(minStepsLeft_),
                                                         loadWord(stepsLeft_)));
    }
    storeWord(linearId_, ir_.CreateAdd(ids_[input::kLocalLinearId], getWord(1)));
    for (unsigned d = 0; d < 3; ++d) {
      llvm::Value* next = ir_.CreateAdd(ids_[input::kLocalId + d], getWord(1));
      storeWord(localId_[d], next);
      llvm::BasicBlock* carryBlock = d < 2 ? createBlock() : roundEnd_;
      ir_.CreateCondBr(ir_.CreateICmpULT(next, localSize_[d]), itemStart_, carryBlock);
      ir_.SetInsertPoint(carryBlock);
      storeWord(localId_[d], getWord(0));
    }
  }

  void emitRoundEnd() {
    ir_.SetInsertPoint(roundEnd_);
    llvm::BasicBlock* end = createBlock();
    lastStop_ = loadWord(stop_);
    storeWord(resumeIndex_, ir_.CreateAnd(lastStop_, kBarrierIndexMask));
    barrierSwitch_ = ir_.CreateSwitch(loadWord(resumeIndex_), end);
    ir_.SetInsertPoint(end);
    ir_.CreateRetVoid();
    if (hasBarriers_) {
      ir_.SetInsertPoint(barrierSwitch_);
      bailOutIf(ir_.CreateICmpNE(loadWord(stopBitsOr_), loadWord(stopBitsAnd_)));
    }
  }

  void bailOutIf(llvm::Value* condition) { calls_.bailOutIf(condition, bailOutToFibers); }

  void rewriteInstruction(llvm::Instruction& instruction) {
    ir_.SetInsertPoint(&instruction);
    const Site* site = findPerformedSite(instruction, kernel_);
    if (llvm::isa<llvm::ReturnInst>(instruction)) {
      storeWord(pathHash_, getWord(0));
      emitStop(getWord(0));
    } else if (site == nullptr) {
      return hoistIfUniform(instruction);
    } else if (site->is<op::Barrier>()) {
      splitAtBarrier(*site, llvm::cast<llvm::CallInst>(instruction));
    } else if (site->is<op::LoopLatch>()) {
      emitLatch(*site, llvm::cast<llvm::CallInst>(instruction));
    } else if (site->is<op::LoopEntry>()) {
      if (const Loop& loop = kernel_.loops[site->loop]; loop.mayPoll)
        calls_.callInline("clsimEnterLoop", calls_.getItem(), loop.depth);
    } else if (!site->is<op::Return>()) {
      return;
    }
    instruction.eraseFromParent();
  }

  /// Replaces id queries, and hoists group-uniform instructions to the prologue so that they need no frame
  /// slot.
  void hoistIfUniform(llvm::Instruction& instruction) {
    const bool isInput = classifyCall(instruction) == CheckedCallKind::Input;
    if (isInput && getSelector(llvm::cast<llvm::CallInst>(instruction)) < ids_.size()) {
      instruction.replaceAllUsesWith(ids_[getSelector(llvm::cast<llvm::CallInst>(instruction))]);
      instruction.eraseFromParent();
      return;
    }
    const auto isInPrologue = [&](const llvm::Value* operand) {
      const auto* definition = llvm::dyn_cast<llvm::Instruction>(operand);
      return definition == nullptr || definition->getParent() == prologue_;
    };
    if (isInput || (!classifyCall(instruction) && llvm::isSafeToSpeculativelyExecute(&instruction) &&
                    llvm::all_of(instruction.operands(), isInPrologue)))
      instruction.moveBefore(*prologue_, prologue_->getTerminator()->getIterator());
  }

  void emitStop(llvm::Value* stop) {
    storeWord(stop_, stop);
    ir_.CreateBr(itemEnd_);
  }

  /// Returns the addresses of the runtime's poll detection state for the loops around `site`. All work-items
  /// share those addresses.
  Words getPollStateAddresses(const Site& site) {
    Words addresses;
    for (LoopId id = site.loop; id != kNoLoop; id = kernel_.loops[id].parent)
      for (unsigned index = 0; kernel_.loops[id].mayPoll && index < kSpinStateWordCount; ++index)
        addresses.push_back(
            calls_.callInline<Word*>("clsimGetPollWord", calls_.getItem(), kernel_.loops[id].depth, index));
    return addresses;
  }

  void splitAtBarrier(const Site& site, llvm::CallInst& call) {
    const unsigned wordsPerValue = getWordsPerValue(variant_);
    if (variant_ == CodeVariant::TrackDefinedness)
      bailOutIf(
          ir_.CreateIsNotNull(getNamedOperands<op::Barrier>(call, wordsPerValue, kUndefinedWordIndex).flags));
    Words savedState;
    for (llvm::Value* address : getPollStateAddresses(site))
      savedState.push_back(loadWord(address));

    assert(resumeSwitch_->getNumCases() < kBarrierIndexMask && "the barrier index must fit in a stop word");
    llvm::ConstantInt* barrierIndex = ir_.getInt64(resumeSwitch_->getNumCases() + 1);
    const auto [flags, scope] = getNamedOperands<op::Barrier>(call, wordsPerValue);
    llvm::Value* clampedScope =
        ir_.CreateSelect(ir_.CreateICmpULT(scope, getWord(kScopeMask)), scope, getWord(kScopeMask));
    llvm::Value* stop = ir_.CreateOr(
        {ir_.CreateShl(flags, kFlagsShift), ir_.CreateShl(clampedScope, kScopeShift), barrierIndex});
    llvm::BasicBlock* predecessor = call.getParent();
    resumeSwitch_->addCase(barrierIndex, predecessor->splitBasicBlock(&call));
    predecessor->getTerminator()->eraseFromParent();
    ir_.SetInsertPoint(predecessor);
    emitStop(stop);

    ir_.SetInsertPoint(&call);
    for (const auto [address, value] : llvm::zip(getPollStateAddresses(site), savedState))
      storeWord(address, value);

    ir_.SetInsertPoint(createBlock());
    barrierSwitch_->addCase(barrierIndex, ir_.GetInsertBlock());
    calls_.callHost(passBarrier, calls_.getItem(), site, ir_.CreateLShr(lastStop_, kFlagsShift),
                    ir_.CreateAnd(ir_.CreateLShr(lastStop_, kScopeShift), kScopeMask));
    ir_.CreateBr(roundStart_);
  }

  void emitLatch(const Site& latch, llvm::CallInst& call) {
    const Loop& loop = kernel_.loops[latch.loop];
    if (loop.hasSyncPoint)
      storeWord(pathHash_, ir_.CreateMul(ir_.CreateAdd(loadWord(pathHash_), getWord(latch.id + 1)),
                                         getWord(kHashMultiplier)));
    if (loop.mayPoll) {
      llvm::Value* changed = getNamedOperands<op::LoopLatch>(call, getWordsPerValue(variant_)).changed;
      bailOutIf(ir_.CreateIsNotNull(
          calls_.callInline<Word>("clsimIsPolling", calls_.getItem(), loop.depth, changed)));
    }
    llvm::Value* stepsLeft = ir_.CreateSub(loadWord(stepsLeft_), getWord(1));
    storeWord(stepsLeft_, stepsLeft);
    calls_.emitUnlikelyBranch(ir_.CreateIsNull(ir_.CreateAnd(stepsLeft, kInterruptPollPeriod - 1)));
    calls_.callHost(pollInterrupt, calls_.getItem(), stepsLeft);
  }

  /// Spills the values that are live across a barrier: those that no longer dominate all their uses.
  void spillAcrossBarriers(const llvm::DominatorTree& dominators) {
    std::vector<std::pair<llvm::Instruction*, llvm::SmallVector<llvm::Use*>>> liveValues;
    for (llvm::Instruction& value : llvm::instructions(function_))
      for (llvm::Use& use : value.uses())
        if (!dominators.dominates(&value, use)) {
          if (liveValues.empty() || liveValues.back().first != &value)
            liveValues.push_back({&value, {}});
          liveValues.back().second.push_back(&use);
        }
    // Nonzero if there are barriers, because the runtime detects them that way.
    result_.frameBytes = hasBarriers_ ? sizeof(Word) * std::max<std::size_t>(liveValues.size(), 1) : 0;
    ir_.SetInsertPoint(resumeSwitch_);
    llvm::Value* frame =
        ir_.CreatePtrAdd(calls_.getParameter(KernelParameter::Frames),
                         ir_.CreateMul(ids_[input::kLocalLinearId], getWord(result_.frameBytes)));
    std::uint64_t offset = 0;
    for (const auto& [value, uses] : liveValues) {
      assert(value->getType()->getScalarSizeInBits() <= 64 && "a frame slot is one word");
      ir_.SetInsertPoint(*value->getInsertionPointAfterDef());
      ir_.CreateStore(value, calls_.emitByteOffset(frame, offset));
      // A phi must have a single value for each predecessor block.
      llvm::DenseMap<llvm::Instruction*, llvm::Value*> loads;
      for (llvm::Use* use : uses) {
        auto* user = llvm::cast<llvm::Instruction>(use->getUser());
        if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user))
          user = phi->getIncomingBlock(*use)->getTerminator();
        ir_.SetInsertPoint(user);
        llvm::Value*& load = loads[user];
        if (load == nullptr)
          load = ir_.CreateLoad(value->getType(), calls_.emitByteOffset(frame, offset));
        use->set(load);
      }
      offset += sizeof(Word);
    }
  }

  RuntimeCalls& calls_;
  llvm::IRBuilder<>& ir_;
  llvm::Function& function_;
  const KernelModel& kernel_;
  CodeVariant variant_;
  bool hasBarriers_ = false;
  GroupLoops result_;

  llvm::BasicBlock* prologue_;
  llvm::BasicBlock* kernelEntry_;
  llvm::BasicBlock* roundStart_ = createBlock();
  llvm::BasicBlock* itemStart_ = createBlock();
  llvm::BasicBlock* itemEnd_ = createBlock();
  llvm::BasicBlock* roundEnd_ = createBlock();
  llvm::SwitchInst* resumeSwitch_ = nullptr;
  llvm::SwitchInst* barrierSwitch_ = nullptr;

  std::vector<llvm::AllocaInst*> variables_;
  llvm::AllocaInst* resumeIndex_ = createVariable();
  llvm::AllocaInst* linearId_ = createVariable();
  std::array<llvm::AllocaInst*, 3> localId_{createVariable(), createVariable(), createVariable()};
  llvm::AllocaInst* stop_ = createVariable();
  llvm::AllocaInst* pathHash_ = createVariable(); ///< A hash of this round's latches of loops with barriers.
  llvm::AllocaInst* stopBitsOr_ = createVariable(); ///< All stops are equal if their OR equals their AND.
  llvm::AllocaInst* stopBitsAnd_ = createVariable();
  llvm::AllocaInst* stepsLeft_ = createVariable();
  llvm::AllocaInst* minStepsLeft_ = createVariable();

  std::array<llvm::Value*, 3> localSize_{};
  std::array<llvm::Value*, 3> firstGlobalId_{};
  std::array<llvm::Value*, 2> phases_{};
  std::array<llvm::Value*, input::kFirstGroupInput> ids_{};
  llvm::Value* stepsLeftInRound_ = nullptr;
  llvm::Value* lastStop_ = nullptr;
};

} // namespace

GroupLoops buildGroupLoops(RuntimeCalls& calls, const KernelModel& kernel, CodeVariant variant) {
  return GroupLoopBuilder(calls, kernel, variant).buildLoops();
}

} // namespace clsim

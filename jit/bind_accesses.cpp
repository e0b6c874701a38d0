// Lowers loads, stores and atomics to an inline check with a slow-path fallback, or to a call.

#include "jit/binding.hpp"

#include "frontend/checked_ir.hpp"
#include "jit/access_functions.hpp"
#include "runtime/fast_path.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <cassert>

namespace clsim {
namespace {

class AccessBinder {
public:
  AccessBinder(const BindingContext& context, const OperationCall& call)
      : context_(context), call_(call), calls_(context.calls), ir_(calls_.ir),
        site_(*asMemorySite(call.getSite())), object_(context.model.objects[site_.object]),
        base_(unpackOperands<op::Load>(call.getOperands()).base),
        displacement_(unpackOperands<op::Load>(call.getOperands()).displacement) {}

  Words emitAccess(bool shouldInline) {
    if (isPrivateAndInBounds() && !context_.tracksDefinedness())
      return emitInBoundsPrivate();
    return shouldInline || isPrivateAndInBounds() ? emitInlineAccess() : emitAccessCall();
  }

private:
  [[nodiscard]] bool isPrivateAndInBounds() const {
    const auto* offset = llvm::dyn_cast<llvm::ConstantInt>(displacement_);
    return site_.isKnownPrivateObject() && !site_.is<op::Atomic>() && offset != nullptr &&
           fast::AccessShape{site_.getByteCount(), site_.alignment}.fits(offset->getZExtValue(),
                                                                         object_.size);
  }

  /// Emits a private access that is statically in bounds. Its only possible failure, an uninitialized read,
  /// bails out and never returns, so LLVM can forward private memory's values from one such access to the
  /// next.
  Words emitInBoundsPrivate() {
    llvm::Value* address = emitPrivateCheck();
    calls_.bailOutIf(ir_.CreateIsNull(address), bailOutToTrackDefinedness);
    return emitTransfer(address);
  }

  Words emitAccessCall() {
    if (context_.tracksDefinedness())
      return call_.emitRuntimeCall();
    const Words& operands = call_.getOperands();
    if (const ScalarAccessFunction access = findScalarAccessFunction(site_))
      return {calls_.callHost(access, calls_.getItem(), site_, base_, displacement_, operands.back())};
    calls_.callHost(getGeneralAccessFunction(site_), calls_.getItem(), site_, calls_.spillWords(operands));
    return calls_.reloadWords(operands.size(), call_.getResultCount());
  }

  Words emitInlineAccess() {
    llvm::BasicBlock* startBlock = ir_.GetInsertBlock();
    llvm::BasicBlock* doneBlock = startBlock->splitBasicBlock(ir_.GetInsertPoint());
    startBlock->getTerminator()->eraseFromParent();
    llvm::BasicBlock* slowBlock = llvm::BasicBlock::Create(ir_.getContext(), "", startBlock->getParent());
    const auto fallBackIf = [&](llvm::Value* condition) {
      llvm::BasicBlock* next =
          llvm::BasicBlock::Create(ir_.getContext(), "", startBlock->getParent(), doneBlock);
      ir_.CreateCondBr(condition, slowBlock, next,
                       llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
      ir_.SetInsertPoint(next);
    };

    ir_.SetInsertPoint(startBlock);
    fallBackIf(emitSlowPathTest());
    llvm::Value* address = emitAccessCheck();
    fallBackIf(ir_.CreateIsNull(address));
    const Words fastResults = call_.makeDefined(emitTransfer(address));
    llvm::BasicBlock* fastBlock = ir_.CreateBr(doneBlock)->getParent();
    ir_.SetInsertPoint(slowBlock);
    const Words slowResults = emitAccessCall();
    ir_.CreateBr(doneBlock);

    ir_.SetInsertPoint(doneBlock, doneBlock->begin());
    assert(fastResults.size() <= slowResults.size() && "both paths must produce every result");
    Words results;
    for (std::size_t i = 0; i < fastResults.size(); ++i) {
      llvm::PHINode* phi = ir_.CreatePHI(ir_.getInt64Ty(), 2);
      phi->addIncoming(fastResults[i], fastBlock);
      phi->addIncoming(slowResults[i], slowBlock);
      results.push_back(phi);
    }
    return results;
  }

  /// Emits the conditions for leaving the fast path that do not depend on the address.
  llvm::Value* emitSlowPathTest() {
    llvm::Value* needsSlowPath = call_.emitUndefinedTest();
    const auto addReason = [&](llvm::Value* reason) {
      needsSlowPath = ir_.CreateOr(ir_.CreateIsNotNull(reason), needsSlowPath);
    };
    // Group loops have no preemption and no observers.
    if (!context_.loops && !site_.isKnownPrivateObject())
      addReason(calls_.callInline<Word>("clsimGetAccessFlags", calls_.getItem()));
    if (site_.is<op::Atomic>())
      addReason(calls_.callInline<Word>("clsimIsNarrowScope",
                                        unpackOperands<op::Atomic>(call_.getOperands()).scope));
    return needsSlowPath;
  }

  [[nodiscard]] bool isGlobal() const { return object_.space != AddressSpace::Local; }

  llvm::Value* emitPrivateCheck() {
    llvm::Value* data = calls_.emitByteOffset(context_.getPrivateData(), object_.privateOffset);
    return calls_.callInline<std::byte*>(
        "clsimCheckPrivateAccess", data, calls_.emitByteOffset(data, context_.model.privateBytes),
        object_.size, displacement_, site_.getByteCount(), site_.alignment, site_.is<op::Store>());
  }

  /// Emits code that checks and records the access, and yields its address or null.
  llvm::Value* emitAccessCheck() {
    if (site_.isKnownPrivateObject())
      return emitPrivateCheck();
    const std::uint32_t size = site_.getByteCount();
    const std::uint32_t alignment = site_.is<op::Atomic>() ? size : site_.alignment;
    const RaceMode mode = site_.is<op::Load>()    ? RaceMode::Read
                          : site_.is<op::Store>() ? RaceMode::Write
                                                  : RaceMode::Atomic;
    if (site_.object == 0)
      return calls_.callInline<std::byte*>("clsimCheckAccess", calls_.getItem(), base_, displacement_, size,
                                           alignment, mode);

    // The base is the object's start. If an argument points elsewhere, its region rejects every access.
    llvm::Value* region =
        calls_.emitByteOffset(calls_.getParameter(KernelParameter::Regions), site_.object * sizeof(Region));
    if (site_.is<op::Load>() && !object_.mayBeWritten)
      return calls_.callInline<std::byte*>("clsimCheckReadOnlyAccess", region, displacement_, size,
                                           alignment);
    assert(std::has_single_bit(object_.granuleSize) && "the granule size is passed as a shift");
    llvm::Value* tag = context_.loops ? context_.loops->raceTags[isGlobal() ? 1 : 0]
                                      : calls_.callInline<Word>("clsimGetTag", calls_.getItem(), isGlobal());
    return calls_.callInline<std::byte*>("clsimCheckRegionAccess", region,
                                         std::countr_zero(object_.granuleSize), isGlobal(), displacement_,
                                         size, alignment, mode, tag);
  }

  /// Emits the loads or stores of the lanes at `address`, which has passed the access check.
  Words emitTransfer(llvm::Value* address) {
    const Words& operands = call_.getOperands();
    if (site_.is<op::Atomic>()) {
      const auto atomicOperands = unpackOperands<op::Atomic>(operands);
      return {calls_.callInline<Word>("clsimApplyAtomic", calls_.getItem(), site_, address, isGlobal(),
                                      site_.as<op::Atomic>().kind, site_.type,
                                      ir_.CreateAdd(base_, displacement_), atomicOperands.operand,
                                      atomicOperands.expected, site_.mayPoll)};
    }
    llvm::Type* laneType = ir_.getIntNTy(8 * getScalarInfo(site_.type).bytes);
    Words loadedLanes;
    llvm::Value* changed = ir_.getFalse();
    for (unsigned lane = 0; lane < site_.laneCount; ++lane) {
      llvm::Value* laneAddress = ir_.CreateConstGEP1_64(laneType, address, lane);
      llvm::Value* oldBits = ir_.CreateAlignedLoad(laneType, laneAddress, llvm::Align(1));
      if (site_.is<op::Load>()) {
        loadedLanes.push_back(ir_.CreateZExt(oldBits, ir_.getInt64Ty()));
        continue;
      }
      llvm::Value* bits = ir_.CreateTrunc(operands[kNamedOperandCount<op::Store> + lane], laneType);
      changed = ir_.CreateOr(changed, ir_.CreateICmpNE(oldBits, bits));
      ir_.CreateAlignedStore(bits, laneAddress, llvm::Align(1));
    }
    if (!site_.mayPoll || site_.isKnownPrivateObject())
      return loadedLanes;
    if (site_.is<op::Store>())
      calls_.callInline("clsimRecordChange", calls_.getItem(), ir_.CreateZExt(changed, ir_.getInt64Ty()));
    for (llvm::Value* bits : loadedLanes)
      calls_.callInline("clsimRecordRead", calls_.getItem(), base_, displacement_, bits);
    return loadedLanes;
  }

  const BindingContext& context_;
  const OperationCall& call_;
  RuntimeCalls& calls_;
  llvm::IRBuilder<>& ir_;
  const MemorySite& site_;
  const MemoryObject& object_;
  llvm::Value* base_;
  llvm::Value* displacement_;
};

} // namespace

llvm::DenseSet<SiteId> selectInlinedAccesses(const llvm::Function& function, const KernelModel& kernel,
                                             bool usesGroupLoops) {
  const std::size_t maxCount = usesGroupLoops ? 128 : 24;
  std::vector<std::pair<std::uint32_t, SiteId>> sitesByDepth;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const Site* site = findPerformedSite(instruction, kernel);
    if (site == nullptr || !site->is<op::Load, op::Store, op::Atomic>())
      continue;
    const MemorySite& access = *asMemorySite(*site);
    if (site->is<op::Atomic>() && (access.object == 0 || access.isKnownPrivateObject()))
      continue;
    // Compared with starting a fiber or switching at a barrier, the cost of a call is negligible.
    if (usesGroupLoops || (site->loop != kNoLoop && !kernel.loops[site->loop].hasSyncPoint))
      sitesByDepth.emplace_back(site->loop == kNoLoop ? 0 : kernel.loops[site->loop].depth + 1, site->id);
  }
  std::ranges::sort(sitesByDepth, std::greater());
  sitesByDepth.resize(std::min(sitesByDepth.size(), maxCount));
  llvm::DenseSet<SiteId> sites;
  for (const auto& [depth, site] : sitesByDepth)
    sites.insert(site);
  return sites;
}

Words bindAccess(const BindingContext& context, const OperationCall& call, bool shouldInline) {
  return AccessBinder(context, call).emitAccess(shouldInline);
}

} // namespace clsim

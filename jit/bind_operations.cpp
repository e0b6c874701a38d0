// Lowers each call of checked IR to a runtime call or an inline fast path. bind_accesses.cpp handles the
// memory accesses.

#include "frontend/checked_ir.hpp"
#include "jit/binding.hpp"
#include "runtime/operations/entry_points.hpp"

#include <llvm/IR/InstIterator.h>

#include <algorithm>

namespace clsim {
namespace {

class OperationBinder {
public:
  explicit OperationBinder(const BindingContext& context)
      : context_(context), model_(context.model), calls_(context.calls), ir_(calls_.ir),
        item_(calls_.getItem()),
        inlineAccesses_(selectInlinedAccesses(calls_.getFunction(), model_, context.loops.has_value())),
        mayStoreUndefined_(context.tracksDefinedness() ||
                           llvm::any_of(model_.sites, [](const Site& site) { return site.is<op::Copy>(); })) {
  }

  std::size_t bindAll() {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(calls_.getFunction()))
      if (classifyCall(instruction))
        calls.push_back(llvm::cast<llvm::CallInst>(&instruction));
    // Splitting a block moves the instructions after the split, so reverse order keeps the total time linear.
    for (llvm::CallInst* call : llvm::reverse(calls))
      bindCall(*call);
    return maxOperationWords_;
  }

private:
  void bindCall(llvm::CallInst& call) {
    ir_.SetInsertPoint(&call);
    const std::optional<CheckedCallKind> kind = classifyCall(call);
    if (kind == CheckedCallKind::Perform) {
      maxOperationWords_ =
          std::max(maxOperationWords_, call.arg_size() + call.getType()->getArrayNumElements());
      const Words results = emitOperation(OperationCall(context_, call));
      for (llvm::User* user : llvm::make_early_inc_range(call.users())) {
        auto* result = llvm::cast<llvm::ExtractValueInst>(user);
        result->replaceAllUsesWith(results[result->getIndices().front()]);
        result->eraseFromParent();
      }
    } else if (kind == CheckedCallKind::Canonical) {
      // Without the fence, LLVM 22 folds the select, as it treats all NaN results of a square root as
      // equivalent.
      llvm::Value* value = ir_.CreateArithmeticFence(call.getArgOperand(0), call.getType());
      call.replaceAllUsesWith(ir_.CreateSelect(ir_.CreateFCmpUNO(value, value),
                                               llvm::ConstantFP::getQNaN(value->getType()), value));
    } else if (kind == CheckedCallKind::Pure) {
      call.replaceAllUsesWith(calls_.callHost(model_.pureFunctions[getSelector(call)],
                                              calls_.spillWords(Words(llvm::drop_begin(call.args())))));
    } else {
      const Word index = getSelector(call);
      call.replaceAllUsesWith(calls_.callInline<Word>(
          index < input::kFirstLaunchInput ? "clsimGetItemInput" : "clsimGetLaunchInput", item_, index));
    }
    call.eraseFromParent();
  }

  Words emitOperation(const OperationCall& call) {
    const Site& site = call.getSite();
    switch (site.operation) {
    case Operation::Load:
    case Operation::Store:
    case Operation::Atomic:
      return bindAccess(context_, call, inlineAccesses_.contains(site.id));
    case Operation::ImageRead:
    case Operation::ImageWrite:
      return context_.tracksDefinedness() ? call.emitRuntimeCall() : emitImageAccess(call);
    case Operation::Declare:
      // The runtime must clear the origins of any undefined values in the object.
      if (mayStoreUndefined_)
        break;
      emitDeclare(site.as<op::Declare>());
      return {};
    case Operation::Barrier: {
      if (context_.tracksDefinedness())
        break;
      const auto [flags, scope] = unpackOperands<op::Barrier>(call.getOperands());
      calls_.callHost(waitAtBarrier, item_, site, flags, scope);
      return {};
    }
    case Operation::LoopEntry:
      calls_.callInline("clsimEnterLoop", item_, model_.loops[site.loop].depth);
      return {};
    case Operation::LoopLatch: {
      const Loop& loop = model_.loops[site.loop];
      calls_.callInline("clsimHandleLatch", item_, site, loop.depth, loop.hasSharedEffects, loop.mayPoll,
                        unpackOperands<op::LoopLatch>(call.getOperands()).changed);
      return {};
    }
    case Operation::GuardDefined:
      calls_.bailOutIf(
          ir_.CreateIsNotNull(unpackOperands<op::GuardDefined>(call.getOperands()).undefinedBits),
          bailOutToTrackDefinedness);
      return {};
    case Operation::CheckArithmetic:
      calls_.emitUnlikelyBranch(emitArithmeticTest(call));
      break;
    case Operation::CheckDefined:
      calls_.emitUnlikelyBranch(call.emitUndefinedTest());
      break;
    case Operation::Check:
      calls_.emitUnlikelyBranch(
          ir_.CreateOr(ir_.CreateIsNotNull(unpackOperands<op::Check>(call.getOperands()).failed),
                       call.emitUndefinedTest()));
      break;
    default:
      break;
    }
    return call.emitRuntimeCall();
  }

  llvm::Value* emitArithmeticTest(const OperationCall& call) {
    const auto& site = call.getSite().as<op::CheckArithmetic>();
    const auto [left, right] = unpackOperands<op::CheckArithmetic>(call.getOperands());
    return ir_.CreateIsNotNull(calls_.callInline<Word>("clsimIsArithmeticViolation", site.check, site.type,
                                                       site.target, left, right));
  }

  Words emitImageAccess(const OperationCall& call) {
    llvm::Value* words = calls_.spillWords(call.getOperands());
    if (call.getSite().is<op::ImageRead>())
      calls_.callHost(readImage, item_, call.getSite(), words);
    else
      calls_.callHost(writeImage, item_, call.getSite(), words);
    return calls_.reloadWords(call.getOperands().size(), call.getResultCount());
  }

  void emitDeclare(const op::Declare& site) {
    const MemoryObject& object = model_.objects[site.object];
    llvm::Value* data = calls_.emitByteOffset(context_.getPrivateData(), object.privateOffset);
    llvm::Value* initShadow = calls_.emitByteOffset(data, model_.privateBytes);
    ir_.CreateMemSet(data, ir_.getInt8(0), object.size, {});
    if (llvm::none_of(site.paddingMask, std::identity())) {
      ir_.CreateMemSet(initShadow, ir_.getInt8(0), object.size, {});
      return;
    }
    std::string mask(object.size, '\0');
    for (std::size_t i = 0; i < std::min(mask.size(), site.paddingMask.size()); ++i)
      mask[i] = site.paddingMask[i] ? '\xFF' : '\0';
    ir_.CreateMemCpy(initShadow, {}, ir_.CreateGlobalString(mask), {}, object.size);
  }

  const BindingContext& context_;
  const KernelModel& model_;
  RuntimeCalls& calls_;
  llvm::IRBuilder<>& ir_;
  llvm::Value* item_;
  llvm::DenseSet<SiteId> inlineAccesses_;
  bool mayStoreUndefined_;
  std::size_t maxOperationWords_ = 0;
};

} // namespace

std::size_t bindOperations(const BindingContext& context) {
  return OperationBinder(context).bindAll();
}

} // namespace clsim

#include "frontend/pointer_flow.hpp"

#include "frontend/checked_ir.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

namespace clsim {
namespace {

/// Returns the directly accessed alloca that `pointer` is loaded from, or null.
llvm::Value* findLoadedVariable(llvm::Value* pointer) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer);
  return load != nullptr && isDirectlyAccessedAlloca(*load->getPointerOperand()) ? load->getPointerOperand()
                                                                                 : nullptr;
}

/// Returns the frame of the inline stack of `location` that is in the call that declares `variable`, or null.
const llvm::DILocation* findDeclaringFrame(const PrivateVariable& variable,
                                           const llvm::DILocation* location) {
  while (location != nullptr && location->getInlinedAt() != variable.declarationLocation->getInlinedAt())
    location = location->getInlinedAt();
  return location;
}

} // namespace

std::vector<IrAccess> collectAccesses(const Lowering& lowering) {
  std::vector<IrAccess> accesses;
  const auto getConstant = [&](std::uint64_t byteCount) {
    return llvm::ConstantInt::get(llvm::Type::getInt64Ty(lowering.function->getContext()), byteCount);
  };
  for (llvm::Instruction& instruction : llvm::instructions(*lowering.function)) {
    if (llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
      accesses.push_back(
          {&instruction, pointer,
           getConstant(instruction.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction))),
           llvm::isa<llvm::StoreInst>(instruction)});
    } else if (auto* intrinsic = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(intrinsic))
        accesses.push_back({copy, copy->getRawSource(), copy->getLength(), false});
      accesses.push_back({intrinsic, intrinsic->getRawDest(), intrinsic->getLength(), true});
    } else if (const auto* atomic = findSite<op::Atomic>(instruction, lowering.model)) {
      if (auto* word = llvm::dyn_cast<llvm::PtrToIntOperator>(
              getNamedOperands<op::Atomic>(llvm::cast<llvm::CallInst>(instruction)).base))
        accesses.push_back({&instruction, word->getPointerOperand(), getConstant(atomic->getByteCount()),
                            atomic->kind != AtomicKind::Load});
    }
  }
  return accesses;
}

bool isDirectlyAccessedAlloca(const llvm::Value& address) {
  const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&address);
  return variable != nullptr && llvm::all_of(variable->uses(), [&](const llvm::Use& use) {
           auto* user = llvm::cast<llvm::Instruction>(use.getUser());
           const bool isAccess = llvm::isa<llvm::LoadInst>(user) ||
                                 (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1);
           return isAccess ? llvm::getLoadStoreType(user) == variable->getAllocatedType()
                           : user->isLifetimeStartOrEnd();
         });
}

const PointerSources& PointerTracer::findSources(llvm::Value* pointer) {
  llvm::Value* start = llvm::getUnderlyingObject(pointer, 0);
  // All loads from one address have the same sources, and share a cache entry.
  auto* firstLoad = llvm::dyn_cast<llvm::LoadInst>(start);
  const auto [entry, isNew] = cache_.try_emplace(
      {firstLoad != nullptr ? firstLoad->getPointerOperand() : start, firstLoad != nullptr});
  PointerSources& sources = entry->second;
  llvm::SmallVector<llvm::Value*> worklist(isNew ? 1 : 0, start);
  llvm::SmallPtrSet<const llvm::Value*, 8> visited;
  llvm::SmallPtrSet<const llvm::Value*, 8> visitedVariables;
  while (!worklist.empty()) {
    llvm::Value* value = llvm::getUnderlyingObject(worklist.pop_back_val(), 0);
    if (!visited.insert(value).second)
      continue;
    if (llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(value) ||
        lowering_.objectByPointer.contains(value)) {
      sources.objects.insert(value);
    } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      llvm::append_range(worklist, phi->incoming_values());
    } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(value)) {
      worklist.append({select->getTrueValue(), select->getFalseValue()});
    } else if (llvm::Value* variable = findLoadedVariable(value)) {
      sources.isIndirect = true;
      sources.reachesStopVariable = sources.reachesStopVariable || variable == stopVariable_;
      if (variable != stopVariable_ && visitedVariables.insert(variable).second)
        for (llvm::User* user : variable->users())
          if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
            worklist.push_back(store->getValueOperand());
    } else if (!llvm::isa<llvm::ConstantPointerNull>(value)) {
      sources.hasUnknown = sources.isIndirect = true;
    }
  }
  return sources;
}

bool isInDeclaringCall(const PrivateVariable& variable, const llvm::DILocation* location) {
  return findDeclaringFrame(variable, location) != nullptr;
}

bool isInDeclaringScope(const PrivateVariable& variable, const llvm::DILocation* location) {
  const llvm::DILocation* frame = findDeclaringFrame(variable, location);
  for (const llvm::DIScope* scope = frame != nullptr ? frame->getScope() : nullptr; scope != nullptr;
       scope = scope->getScope())
    if (scope == variable.debugVariable->getScope())
      return true;
  return false;
}

} // namespace clsim

// Instruments the accesses that could violate a `restrict` parameter; restrict_checker.hpp checks them at run
// time. A call in which no other pointer can reach the parameter's object is not instrumented.

#include "frontend/debug_info.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/pointer_flow.hpp"
#include "frontend/private_variable.hpp"
#include "runtime/checks/code_check.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace clsim {
namespace {

using Role = op::RestrictCheck::Role;

/// Returns the store that initializes `parameter` from its argument, or null if it is later assigned another
/// pointer.
llvm::StoreInst* findInitializingStore(llvm::AllocaInst& parameter, PointerTracer& tracer) {
  llvm::SmallVector<llvm::StoreInst*, 1> stores;
  for (llvm::User* user : parameter.users())
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
      if (const PointerSources& sourcesOfPointer = tracer.findSources(store->getValueOperand());
          !sourcesOfPointer.objects.empty() || sourcesOfPointer.hasUnknown)
        stores.push_back(store);
  return stores.size() == 1 ? stores.front() : nullptr;
}

/// One call's `restrict` parameter, the store that initializes it, and the accesses to check against it.
struct RestrictScope {
  llvm::AllocaInst* parameter;
  llvm::StoreInst* entry;
  std::vector<std::pair<IrAccess, Role>> accesses;
};

bool mayOverlap(const Lowering& lowering, const PointerSources& left, const PointerSources& right) {
  const auto isBuffer = [&](const llvm::Value* object) {
    return lowering.instrumentation == Instrumentation::SharedBuffers &&
           lowering.objectByPointer.contains(object) &&
           object->getType()->getPointerAddressSpace() != static_cast<unsigned>(AddressSpace::Local);
  };
  return llvm::any_of(left.objects, [&](llvm::Value* object) { return right.objects.contains(object); }) ||
         (llvm::any_of(left.objects, isBuffer) && llvm::any_of(right.objects, isBuffer));
}

/// Returns the accesses to check for `parameter`, or nullopt if they cannot conflict. Accesses whose pointer
/// may or may not be based on `parameter` are omitted.
std::optional<RestrictScope> findScopeToCheck(const Lowering& lowering, llvm::AllocaInst& parameter,
                                              llvm::ArrayRef<IrAccess> accessesInCall) {
  PointerTracer tracer(lowering, &parameter);
  RestrictScope scope{&parameter, findInitializingStore(parameter, tracer)};
  if (scope.entry == nullptr)
    return std::nullopt;
  const PointerSources& restrictedSources = tracer.findSources(scope.entry->getValueOperand());
  std::set<Role> roles;
  bool writes = false;
  for (const IrAccess& access : accessesInCall) {
    const PointerSources& sourcesOfPointer = tracer.findSources(access.pointer);
    if (sourcesOfPointer.hasUnknown ||
        (sourcesOfPointer.reachesStopVariable ? !sourcesOfPointer.objects.empty()
                                              : !mayOverlap(lowering, restrictedSources, sourcesOfPointer)))
      continue;
    roles.insert(scope.accesses
                     .emplace_back(access, sourcesOfPointer.reachesStopVariable ? Role::BasedAccess
                                                                                : Role::OtherAccess)
                     .second);
    writes = writes || access.isWrite;
  }
  return roles.size() == 2 && writes ? std::optional(std::move(scope)) : std::nullopt;
}

void instrumentScope(Lowering& lowering, const RestrictScope& scope) {
  const llvm::DILocation* declaredAt = lowering.privateVariables.lookup(scope.parameter).declarationLocation;
  IrEmitter entryEmitter(lowering, scope.entry);
  entryEmitter.SetCurrentDebugLocation(declaredAt);
  auto& scopeSite = entryEmitter.addSite<op::RestrictCheck>();
  const MemoryObject description = describePrivate(lowering, *scope.parameter);
  scopeSite.text = description.name;
  scopeSite.stack.front().where = description.declaration;
  scopeSite.isKernelParameter = declaredAt->getInlinedAt() == nullptr;
  if (!scopeSite.isKernelParameter)
    entryEmitter.emitOperation(scopeSite, {entryEmitter.getInt64(0), entryEmitter.getInt64(0)});
  for (const auto& [access, role] : scope.accesses) {
    IrEmitter ir(lowering, access.instruction);
    auto& site = ir.addSite<op::RestrictCheck>();
    ir.setAccessExpression(site, access.isWrite);
    site.role = role;
    site.scopeSite = &scopeSite;
    site.isWrite = access.isWrite;
    ir.emitOperation(site, {access.pointer, access.byteCount});
  }
}

void insertRestrictChecks(Lowering& lowering, const CodeCheck& /*check*/) {
  std::vector<llvm::AllocaInst*> parameters = collectInstructions<llvm::AllocaInst>(*lowering.function);
  std::erase_if(parameters, [&](const llvm::AllocaInst* storage) {
    const llvm::DILocalVariable* variable = lowering.privateVariables.lookup(storage).debugVariable;
    return variable == nullptr || !variable->isParameter() ||
           !hasQualifier(variable->getType(), llvm::dwarf::DW_TAG_restrict_type) ||
           !isDirectlyAccessedAlloca(*storage);
  });
  lowering.model.usesRestrict = !parameters.empty();
  if (parameters.empty())
    return;

  // Keyed by the call's debug location, which is null for the kernel itself.
  llvm::DenseMap<const llvm::DILocation*, std::vector<IrAccess>> accessesInCall;
  for (const IrAccess& access : collectAccesses(lowering))
    if (!llvm::isa<llvm::AllocaInst>(access.pointer))
      for (const llvm::DILocation* location = access.instruction->getDebugLoc().get(); location != nullptr;
           location = location->getInlinedAt())
        accessesInCall[location->getInlinedAt()].push_back(access);
  std::vector<RestrictScope> scopes;
  for (llvm::AllocaInst* parameter : parameters)
    if (std::optional<RestrictScope> scope = findScopeToCheck(
            lowering, *parameter,
            accessesInCall[lowering.privateVariables.lookup(parameter).declarationLocation->getInlinedAt()]))
      scopes.push_back(std::move(*scope));
  for (const RestrictScope& scope : scopes)
    instrumentScope(lowering, scope);
}

// This pass emits no op::Check, so it needs no ExplainFunction.
const CodeCheck kRestrictCheck("restrict", FindingKind::Aliasing, insertRestrictChecks, nullptr,
                               CheckStage::Accesses);

} // namespace
} // namespace clsim

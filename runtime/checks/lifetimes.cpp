// Detects the use of a pointer to a variable whose function or block has ended.
//
// Calls are inlined, so the debug location of an access determines which variables are live. Only an access
// whose pointer may refer to a dead variable is checked. A pointer from an earlier loop iteration that is
// used within the same block is not detected.

#include "frontend/debug_info.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/pointer_flow.hpp"
#include "frontend/private_variable.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include <fmt/core.h>

namespace clsim {
namespace {

struct DeadVariable {
  std::string name;
  SourceRange declaration;
  std::string endedFunction; ///< Empty if only the variable's block has ended.
};

/// Returns whether `variable` has its function's struct return type. It may then be constructed in the
/// caller's memory, which outlives the call.
bool mayBeReturnValue(const llvm::DILocalVariable& variable) {
  const llvm::DITypeRefArray types = variable.getScope()->getSubprogram()->getType()->getTypeArray();
  const TypeRef type = toDataType(variable.getType());
  return !type->fields.empty() && types.size() > 0 && toDataType(types[0])->name == type->name;
}

/// Returns whether `location` may be in a destructor call at the end of the block of `variable`. Clang gives
/// such calls a debug location just outside that block.
bool mayBeDestructorCall(const PrivateVariable& variable, const llvm::DILocation* location) {
  const llvm::DIScope* parentScope = variable.debugVariable->getScope()->getScope();
  for (; location->getInlinedAt() != nullptr; location = location->getInlinedAt())
    if (location->getScope()->getSubprogram()->getName().starts_with("~") &&
        location->getInlinedAt()->getScope() == parentScope && isInDeclaringCall(variable, location))
      return true;
  return false;
}

class LifetimeCheckInserter {
public:
  LifetimeCheckInserter(Lowering& lowering, const CodeCheck& check) : lowering_(lowering), check_(check) {}

  void insertChecks() {
    const std::vector<IrAccess> accesses = collectAccesses(lowering_);
    for (const IrAccess& access : accesses)
      recordEscapes(access);
    // Collect first: a check takes the variable's address, which would affect the pointer tracer.
    std::vector<std::pair<IrAccess, llvm::AllocaInst*>> candidates;
    for (const IrAccess& access : accesses) {
      PointerSources sources = tracer_.findSources(access.pointer);
      if (sources.hasUnknown)
        sources.objects.set_union(escaped_);
      for (llvm::Value* object : sources.objects)
        if (isDeadAt(object, access.instruction->getDebugLoc().get(), sources.isIndirect))
          candidates.emplace_back(access, llvm::cast<llvm::AllocaInst>(object));
    }
    for (const auto& [access, storage] : candidates)
      emitCheck(access, *storage);
  }

private:
  [[nodiscard]] const PrivateVariable* findVariable(const llvm::Value* object) const {
    const auto found = lowering_.privateVariables.find(llvm::dyn_cast<llvm::AllocaInst>(object));
    return found != lowering_.privateVariables.end() && found->second.debugVariable != nullptr
               ? &found->second
               : nullptr;
  }

  /// Returns whether the lifetime of the variable `object` has ended at `location`. A direct use of a
  /// variable is always inside its block, although Clang may give it another debug location.
  bool isDeadAt(const llvm::Value* object, const llvm::DILocation* location, bool isIndirect) const {
    const PrivateVariable* variable = findVariable(object);
    return variable != nullptr && location != nullptr &&
           !(isIndirect ? isInDeclaringScope(*variable, location) : isInDeclaringCall(*variable, location)) &&
           !mayBeReturnValue(*variable->debugVariable) && !mayBeDestructorCall(*variable, location);
  }

  /// Records the variables whose address `access` stores in untracked memory that may outlive them.
  void recordEscapes(const IrAccess& access) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(access.instruction);
    if (store == nullptr || !store->getValueOperand()->getType()->isPointerTy() ||
        isDirectlyAccessedAlloca(*access.pointer))
      return;
    const PointerSources& containers = tracer_.findSources(access.pointer);
    for (llvm::Value* object : tracer_.findSources(store->getValueOperand()).objects) {
      const PrivateVariable* variable = findVariable(object);
      const auto endsNoLater = [&](const llvm::Value* container) {
        const PrivateVariable* outer = findVariable(container);
        return outer != nullptr && isInDeclaringScope(*variable, outer->declarationLocation) &&
               !mayBeReturnValue(*outer->debugVariable);
      };
      if (variable != nullptr && (containers.hasUnknown || !llvm::all_of(containers.objects, endsNoLater)))
        escaped_.insert(object);
    }
  }

  void emitCheck(const IrAccess& access, llvm::AllocaInst& storage) const {
    IrEmitter ir(lowering_, access.instruction);
    op::Check& site = check_.emitTest(ir, ir.emitSameObjectTest(access.pointer, &storage));
    ir.setAccessExpression(site, access.isWrite);
    const PrivateVariable& variable = *findVariable(&storage);
    const MemoryObject description = describePrivate(lowering_, storage);
    site.staticData =
        DeadVariable{description.name, description.declaration,
                     isInDeclaringCall(variable, access.instruction->getDebugLoc().get())
                         ? ""
                         : variable.debugVariable->getScope()->getSubprogram()->getName().str()};
  }

  Lowering& lowering_;
  const CodeCheck& check_;
  PointerTracer tracer_{lowering_};
  llvm::SmallSetVector<llvm::Value*, 2> escaped_;
};

void insertLifetimeChecks(Lowering& lowering, const CodeCheck& check) {
  LifetimeCheckInserter(lowering, check).insertChecks();
}

Finding explainLifetimeViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                 const OccurrenceCount& total) {
  const auto& [name, declaration, function] = violation.getData<DeadVariable>();
  Finding finding =
      violation.makeFinding(formatter, total, "use",
                            fmt::format("'{}' is used through a pointer, after its lifetime has ended", name),
                            fmt::format("{} gets here", formatter.formatItem(violation.occurrences.example)));
  finding.variable = name;
  finding.anchor = declaration;
  addNoteAt(finding,
            function.empty() ? fmt::format("'{}' lives only until the end of its block", name)
                             : fmt::format("'{}' lives only until '{}' returns", name, function),
            declaration);
  addNote(finding, "a device's compiler may give its memory to another variable, or drop the writes to it");
  addHelp(finding, function.empty()
                       ? fmt::format("declare '{}' in a block that also holds this use", name)
                       : fmt::format("declare it in the caller, and pass '{}' a pointer to it", function));
  return finding;
}

const CodeCheck kLifetimeCheck("lifetimes", FindingKind::UndefinedBehaviour, insertLifetimeChecks,
                               explainLifetimeViolation, CheckStage::Accesses);

} // namespace
} // namespace clsim

// Detects a declared variable that is accessed as an incompatible type (C99 6.5, paragraph 7).
//
// Clang's TBAA metadata selects the accesses: those of bytes, of vectors and through unions are exempt.
// Buffers have no declared type. The offset is ignored, so the type of any member of a struct is accepted.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/module_contents.hpp"
#include "frontend/pointer_flow.hpp"
#include "frontend/private_variable.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/GlobalVariable.h>

#include <fmt/core.h>

namespace clsim {
namespace {

struct TypePun {
  MemoryObject variable;
  std::string accessedAs;
};

bool isSubjectToStrictAliasing(const llvm::Instruction& access) {
  const llvm::MDNode* tag = access.getMetadata(llvm::LLVMContext::MD_tbaa);
  if (tag == nullptr || access.isVolatile() || !llvm::isa<llvm::LoadInst, llvm::StoreInst>(access))
    return false;
  const auto* name = llvm::cast<llvm::MDString>(llvm::cast<llvm::MDNode>(tag->getOperand(1))->getOperand(0));
  return name->getString() != "omnipotent char";
}

bool containsType(const DataType& declared, const llvm::Type& accessed) {
  switch (declared.kind) {
  case DataType::Kind::Scalar:
  case DataType::Kind::Vector:
    return getScalarInfo(declared.scalar).isFloat == accessed.isFloatingPointTy() &&
           8 * getScalarInfo(declared.scalar).bytes == accessed.getScalarSizeInBits();
  case DataType::Kind::Array:
    return containsType(*declared.element, accessed);
  case DataType::Kind::Struct:
    return llvm::any_of(declared.fields,
                        [&](const DataType::Field& field) { return containsType(*field.type, accessed); });
  default:
    return true;
  }
}

std::string formatAccessType(const llvm::Type& type) {
  const unsigned bytes = type.getScalarSizeInBits() / 8;
  if (type.isIntegerTy())
    return fmt::format("a {}-bit integer", 8 * bytes);
  return bytes == 2 ? "a 'half'" : bytes == 4 ? "a 'float'" : "a 'double'";
}

class AliasingCheckInserter {
public:
  AliasingCheckInserter(Lowering& lowering, const CodeCheck& check) : lowering_(lowering), check_(check) {}

  void insertChecks() {
    forEachBuiltinCall(lowering_, [&](const BuiltinCall& call, llvm::CallInst& instruction) {
      if (call.name.starts_with("atom"))
        exemptAtomicOperands(call, instruction);
    });
    std::vector<std::tuple<IrAccess, llvm::Value*, bool>> typePuns;
    for (const IrAccess& access : collectAccesses(lowering_)) {
      if (!isSubjectToStrictAliasing(*access.instruction) || exempt_.contains(access.instruction))
        continue;
      const llvm::Type& type = *llvm::getLoadStoreType(access.instruction);
      if (!type.isFloatingPointTy() && (!type.isIntegerTy() || type.isIntegerTy(8)))
        continue;
      const PointerSources& sources = tracer_.findSources(access.pointer);
      for (llvm::Value* object : sources.objects)
        if (const MemoryObject& variable = describeObject(object); variable.declaration.line != 0 &&
                                                                   !exempt_.contains(object) &&
                                                                   !containsType(*variable.type, type))
          typePuns.emplace_back(access, object, sources.objects.size() == 1 && !sources.hasUnknown);
    }
    for (const auto& [access, object, isCertain] : typePuns)
      emitCheck(access, object, isCertain);
  }

private:
  /// Exempts the variables and result of `atomic` from the check, because an integer compare-and-swap on a
  /// float requires casts of both the float and the operands.
  void exemptAtomicOperands(const BuiltinCall& atomic, const llvm::CallInst& instruction) {
    for (llvm::Value* argument : atomic.arguments) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(argument);
      if (const bool isPointer = argument->getType()->isPointerTy(); isPointer || load != nullptr) {
        const auto& objects = tracer_.findSources(isPointer ? argument : load->getPointerOperand()).objects;
        exempt_.insert(objects.begin(), objects.end());
      }
    }
    exempt_.insert(instruction.user_begin(), instruction.user_end());
  }

  /// Returns the cached description of `object`. It is empty for a buffer, which has no declaration.
  const MemoryObject& describeObject(const llvm::Value* object) {
    const auto [entry, isNew] = descriptions_.try_emplace(object);
    if (!isNew)
      return entry->second;
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(object))
      return entry->second = describePrivate(lowering_, *variable);
    if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object))
      return entry->second = describeGlobal(*global, lowering_.index);
    return entry->second;
  }

  void emitCheck(const IrAccess& access, llvm::Value* object, bool isCertain) {
    IrEmitter ir(lowering_, access.instruction);
    // Comparing addresses would prevent the variable from being promoted to a register.
    llvm::Value* isSameObject = isCertain ? ir.getTrue() : ir.emitSameObjectTest(access.pointer, object);
    op::Check& site = check_.emitTest(ir, isSameObject, access.isWrite ? 1 : 0);
    ir.setAccessExpression(site, access.isWrite);
    site.staticData =
        TypePun{describeObject(object), formatAccessType(*llvm::getLoadStoreType(access.instruction))};
  }

  Lowering& lowering_;
  const CodeCheck& check_;
  PointerTracer tracer_{lowering_};
  llvm::DenseSet<const llvm::Value*> exempt_; ///< Variables and accesses.
  std::map<const llvm::Value*, MemoryObject> descriptions_;
};

void insertTypeAliasingChecks(Lowering& lowering, const CodeCheck& check) {
  AliasingCheckInserter(lowering, check).insertChecks();
}

Finding explainTypeAliasingViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                     const OccurrenceCount& total) {
  const auto& [variable, accessedAs] = violation.getData<TypePun>();
  const bool writes = violation.getCheckSite().testIndex != 0;
  Finding finding =
      violation.makeFinding(formatter, total, writes ? "write" : "read",
                            fmt::format("'{}' is {} as {}, but it is declared as '{}'", variable.name,
                                        writes ? "written" : "read", accessedAs, variable.type->name),
                            "");
  finding.severity = Severity::Warning;
  finding.variable = variable.name;
  finding.anchor = variable.declaration;
  addNoteAt(finding,
            fmt::format("a device's compiler may assume that this access does not touch '{}'", variable.name),
            variable.declaration);
  addHelp(finding, "reinterpret the value with one of the 'as_' functions, or declare a union of both types");
  return finding;
}

const CodeCheck kTypeAliasingCheck("type aliasing", FindingKind::Aliasing, insertTypeAliasingChecks,
                                   explainTypeAliasingViolation);

} // namespace
} // namespace clsim

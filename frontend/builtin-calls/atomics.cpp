// Lowers the legacy atomics (`atomic_add`, `atom_inc`) and the C11-style ones (`atomic_fetch_add_explicit`).

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/lowering.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/ValueTracking.h>

namespace clsim {
namespace {

struct AtomicOrdering {
  llvm::Value* order;
  llvm::Value* failureOrder;
  llvm::Value* scope;
};

/// Emits the atomic operation, and returns the old value.
llvm::Value* emitAtomic(BuiltinCall& call, AtomicKind kind, llvm::Value* operand, llvm::Value* expected,
                        const AtomicOrdering& ordering) {
  IrEmitter& ir = call.ir;
  auto& site = call.addSite<op::Atomic>();
  site.kind = kind;
  site.type = call.parameters[0].shape.scalar;
  site.alignment = site.getByteCount();
  site.space = call.parameters[0].space;
  llvm::Value* relaxed = ir.getInt32(0);
  ir.getLowering().model.hasFineGrainedSync |= ordering.order != relaxed || ordering.failureOrder != relaxed;
  llvm::Type* type = ir.getLlvmType(site.type);
  if (type->isIntegerTy())
    operand = ir.CreateZExtOrTrunc(operand, type);
  const Values oldValue = ir.emitOperation(site, {.base = call.arguments[0],
                                                  .displacement = ir.getInt64(0),
                                                  .operand = operand,
                                                  .expected = expected,
                                                  .order = ordering.order,
                                                  .failureOrder = ordering.failureOrder,
                                                  .scope = ordering.scope});
  return ir.fromWord(oldValue.front(), type);
}

/// The specification gives the legacy atomics work-group scope, but every device implements device scope, and
/// common kernels such as histograms depend on it.
BuiltinLowering makeLegacyAtomic(AtomicKind kind) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    const Values& arguments = call.arguments;
    return emitAtomic(call, kind, arguments.size() > 1 ? arguments.back() : ir.getInt32(1),
                      arguments.size() > 2 ? arguments[1] : ir.getInt32(0),
                      {ir.getInt32(0), ir.getInt32(0), ir.getInt32(kDeviceScope)});
  };
}

/// Returns the `orderCount` memory orders and the scope that follow the first `valueCount` arguments of
/// `call`, or their defaults.
AtomicOrdering getAtomicOrdering(BuiltinCall& call, unsigned valueCount, unsigned orderCount = 1) {
  const auto getArgumentOr = [&](unsigned index, unsigned defaultValue) -> llvm::Value* {
    return index < call.arguments.size() ? call.arguments[index] : call.ir.getInt32(defaultValue);
  };
  constexpr auto kDefaultOrder = static_cast<unsigned>(MemoryOrder::SequentiallyConsistent);
  return {getArgumentOr(valueCount, kDefaultOrder), getArgumentOr(valueCount + orderCount - 1, kDefaultOrder),
          getArgumentOr(valueCount + orderCount, kDeviceScope)};
}

/// `fixedOperand` is the operand of a built-in that takes no value argument, such as `atomic_flag_clear`.
BuiltinLowering makeC11Atomic(AtomicKind kind, std::optional<unsigned> fixedOperand = {}) {
  return [=](BuiltinCall& call) -> llvm::Value* {
    IrEmitter& ir = call.ir;
    llvm::Value* oldValue =
        emitAtomic(call, kind, fixedOperand ? ir.getInt32(*fixedOperand) : call.arguments[1], ir.getInt32(0),
                   getAtomicOrdering(call, fixedOperand ? 1 : 2));
    if (call.resultType->isVoidTy())
      return nullptr;
    return call.resultType->isIntegerTy(1) ? ir.CreateIsNotNull(oldValue) : oldValue;
  };
}

/// Lowers a strong or weak compare-exchange. The weak form may fail spuriously by the specification, but
/// never does here.
llvm::Value* lowerCompareExchange(BuiltinCall& call) {
  IrEmitter& ir = call.ir;
  llvm::Value* expected = ir.CreateLoad(call.arguments[2]->getType(), call.arguments[1]);
  llvm::Value* oldValue = emitAtomic(call, AtomicKind::CompareExchange, call.arguments[2], expected,
                                     getAtomicOrdering(call, 3, 2));
  llvm::Value* succeeded = ir.CreateICmpEQ(ir.toWord(oldValue), ir.toWord(expected));
  // Only a failed exchange writes `*expected`. If that is a private variable, an unconditional store is not
  // observable, so no branch is needed.
  llvm::Value* expectedPointer = call.arguments[1];
  llvm::Instruction* store = ir.CreateStore(oldValue, expectedPointer);
  if (!llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(expectedPointer)))
    ir.makeConditional(ir.CreateNot(succeeded), *store);
  return succeeded;
}

llvm::Value* lowerAtomicInit(BuiltinCall& call) {
  call.ir.CreateStore(call.arguments[1], call.arguments[0]);
  return nullptr;
}

constexpr std::array<std::pair<llvm::StringLiteral, AtomicKind>, 7> kReadModifyWriteKinds = {{
    {"add", AtomicKind::Add},
    {"sub", AtomicKind::Subtract},
    {"and", AtomicKind::And},
    {"or", AtomicKind::Or},
    {"xor", AtomicKind::Xor},
    {"min", AtomicKind::Min},
    {"max", AtomicKind::Max},
}};

} // namespace

BuiltinLowering findAtomicBuiltin(std::string_view name) {
  llvm::StringRef suffix(name);
  if (!suffix.consume_front("atomic_") && !suffix.consume_front("atom_"))
    return nullptr;
  suffix.consume_back("_explicit");
  const bool isC11 = suffix.consume_front("fetch_");
  for (const auto& [operationName, kind] : kReadModifyWriteKinds)
    if (suffix == operationName)
      return isC11 ? makeC11Atomic(kind) : makeLegacyAtomic(kind);

  static const llvm::StringMap<BuiltinLowering> kOtherAtomics = {
      {"inc", makeLegacyAtomic(AtomicKind::Add)},
      {"dec", makeLegacyAtomic(AtomicKind::Subtract)},
      {"xchg", makeLegacyAtomic(AtomicKind::Exchange)},
      {"cmpxchg", makeLegacyAtomic(AtomicKind::CompareExchange)},
      {"init", lowerAtomicInit},
      {"load", makeC11Atomic(AtomicKind::Load, 0)},
      {"store", makeC11Atomic(AtomicKind::Store)},
      {"exchange", makeC11Atomic(AtomicKind::Exchange)},
      {"compare_exchange_strong", lowerCompareExchange},
      {"compare_exchange_weak", lowerCompareExchange},
      {"flag_test_and_set", makeC11Atomic(AtomicKind::Exchange, 1)},
      {"flag_clear", makeC11Atomic(AtomicKind::Store, 0)},
  };
  return kOtherAtomics.lookup(suffix);
}

} // namespace clsim

#pragma once

// Analyses for check passes, valid while private variables are still in memory: the objects that a pointer
// may be derived from, and the inlined call and lexical scope in which an access occurs.

#include "frontend/lowering.hpp"

#include <llvm/ADT/SetVector.h>

#include <map>

namespace llvm {
class DIScope;
} // namespace llvm

namespace clsim {

/// A load, a store, an atomic operation, or one side of a copy.
struct IrAccess {
  llvm::Instruction* instruction;
  llvm::Value* pointer;
  llvm::Value* byteCount;
  bool isWrite;
};

/// Returns the kernel's accesses. Atomic operations are included only at CheckStage::Accesses.
std::vector<IrAccess> collectAccesses(const Lowering& lowering);

struct PointerSources {
  /// Private variables, global variables, and the keys of Lowering::objectByPointer.
  llvm::SmallSetVector<llvm::Value*, 2> objects;
  bool hasUnknown = false;          ///< The pointer may come from an integer, or from a struct or an array.
  bool reachesStopVariable = false; ///< The pointer may have been loaded from the tracer's `stopVariable`.
  bool isIndirect = false;          ///< The pointer was stored in a variable and reloaded.
};

/// A flow-insensitive analysis that traces a pointer back through address arithmetic, phis, selects, and
/// variables whose address is never taken.
class PointerTracer {
public:
  explicit PointerTracer(const Lowering& lowering, const llvm::AllocaInst* stopVariable = nullptr)
      : lowering_(lowering), stopVariable_(stopVariable) {}

  const PointerSources& findSources(llvm::Value* pointer);

private:
  const Lowering& lowering_;
  const llvm::AllocaInst* stopVariable_;
  std::map<std::pair<const llvm::Value*, bool>, PointerSources> cache_;
};

/// Returns whether `address` is an alloca that is only loaded and stored directly, with its allocated type.
bool isDirectlyAccessedAlloca(const llvm::Value& address);

/// Returns whether `location` is in the inlined call that declares `variable`, or in a call nested in it.
bool isInDeclaringCall(const PrivateVariable& variable, const llvm::DILocation* location);
/// Like isInDeclaringCall, but `location` must also be in the lexical scope of `variable`.
bool isInDeclaringScope(const PrivateVariable& variable, const llvm::DILocation* location);

} // namespace clsim

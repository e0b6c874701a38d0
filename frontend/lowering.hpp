#pragma once

// The frontend lowers OpenCL C to checked IR, the form that both engines run (see checked_ir.hpp).
//
// Optimization hides bugs and introduces races. So Clang compiles without it, and the passes below turn every
// access and check into an explicit operation before anything is simplified. They run once per kernel, in the
// order of their declarations.

#include "core/build_request.hpp"
#include "core/kernel_model.hpp"
#include "core/value.hpp"
#include "frontend/source_index.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <functional>

namespace llvm {
class DILocalVariable;
class DILocation;
class MemIntrinsic;
} // namespace llvm

namespace clsim {

/// A private variable or temporary, and the lifetime markers at which it becomes uninitialized.
struct PrivateVariable {
  const llvm::DILocalVariable* debugVariable = nullptr;
  llvm::SmallVector<llvm::Instruction*, 1> lifetimeMarkers;
  const llvm::DILocation* declarationLocation =
      nullptr;                                ///< Distinguishes the inlined copies of `debugVariable`.
  std::optional<std::uint32_t> symbolIndex{}; ///< The index in Symbols::variables, when tracing.
};

/// The form of the IR when a check pass runs. In both stages, calls are inlined and private variables are in
/// memory.
enum class CheckStage : std::uint8_t {
  Calls,    ///< The IR has Clang's loads, stores and built-in calls.
  Accesses, ///< The built-ins have been lowered to loads, stores and operations.
};

struct Lowering;
/// A pass defined outside the frontend, which inserts its own checks into the kernel.
using CheckPass = std::function<void(Lowering&)>;

/// The state of one kernel while it is lowered from Clang's IR to checked IR.
struct Lowering {
  llvm::Function* function;
  KernelModel& model;
  const SourceIndex& index;
  /// Whether `a * b + c` is fused and rounded once.
  bool fpContract;
  Instrumentation instrumentation = Instrumentation::None;
  std::span<const CheckPass> checks{};
  CheckStage stage = CheckStage::Calls;

  llvm::DenseMap<const llvm::BasicBlock*, LoopId> loopByBlock{};
  llvm::DenseMap<const llvm::AllocaInst*, PrivateVariable> privateVariables{};
  /// Pointers that are known to point at the start of an object.
  llvm::DenseMap<const llvm::Value*, ObjectId> objectByPointer{};

  /// Adds `object` to the model, and returns its id. Throws Unsupported if the ids are exhausted.
  ObjectId addObject(MemoryObject object);
  /// Returns the padding mask of the struct that `copy` copies, or an empty vector if it is unknown.
  [[nodiscard]] std::vector<bool> getCopyPadding(const llvm::MemIntrinsic& copy) const;
};

/// Records which bytes of the store or copy `write` are padding, for writes whose size identifies no struct.
/// The `padding` pattern repeats.
void setPaddingMetadata(llvm::Instruction& write, const std::vector<bool>& padding);
/// Returns the pattern that setPaddingMetadata recorded for `write`, or an empty vector.
std::vector<bool> getPaddingMetadata(const llvm::Instruction& write);

/// Runs the passes below, in order.
void lowerKernel(Lowering& lowering);

/// Returns `kernel` and its transitive callees. Throws InputError for recursion and for a call of an
/// undefined function.
llvm::DenseSet<const llvm::Function*> collectReachableFunctions(const llvm::Function& kernel);
/// Returns whether `declaration` has the name of a built-in or an intrinsic, and so needs no definition.
bool isProvidedByOpenCl(const llvm::Function& declaration);

/// Inlines every call except those of built-ins. The debug locations preserve the call stacks.
void inlineCalls(Lowering& lowering);
/// Throws Unsupported for numeric types that Clang accepts but OpenCL C lacks, which only one of the engines
/// could execute.
void rejectUnsupportedTypes(Lowering& lowering);
/// Moves the kernel's body to a function with no parameters, which reads the arguments through `clsim.input`.
/// Images, samplers and events become i64 values.
void bindArguments(Lowering& lowering);
/// Makes `v.x = a` and `a = v.x` access only the lanes that they name.
void narrowComponentAccesses(Lowering& lowering);
/// Orders the blocks by the source's nesting. Gives each loop a single latch as its last block, and a
/// LoopEntry operation on each entry edge.
void structureLoops(Lowering& lowering);
/// Under Instrumentation::Counting, counts the operations and the branch of each block. Must follow
/// structureLoops, and precede the passes that add operations of their own.
void countOperations(Lowering& lowering);
/// Under Instrumentation::Coverage and Probing, adds a probe to each block and branch; under Probing, also to
/// each comparison. Must precede the checks, whose comparisons are not in the source.
void addControlFlowProbes(Lowering& lowering);
/// Marks variable declarations with lifetime markers, and the kernel's `return` statements with operations.
void markStatements(Lowering& lowering);
/// Inserts checks for signed overflow, division by zero, and out-of-range float-to-integer conversions.
void checkArithmetic(Lowering& lowering);
/// Runs `lowering.checks` for the current stage. Called before and after lowerBuiltins.
void runCheckPasses(Lowering& lowering);
/// Replaces each call of a built-in with checked IR (see builtin-calls/).
void lowerBuiltins(Lowering& lowering);
/// Replaces small memcpy and memset calls with vector loads and stores.
void expandSmallCopies(Lowering& lowering);
/// Under Instrumentation::Tracing, fills the model's Symbols and marks lines, declarations and accesses.
void addTracePoints(Lowering& lowering);
/// Promotes to SSA values each private variable that is accessed only at constant, in-bounds offsets.
void promotePrivates(Lowering& lowering);
/// Replaces constant expressions, such as `(size_t)table + 4` and `~as_short2(5)`, with instructions.
void expandConstants(Lowering& lowering);
/// Replaces the remaining memory accesses with operations, and pointers with i64 values.
void lowerMemory(Lowering& lowering);
/// Under Instrumentation::Probing, adds a probe for the address of each access. Must follow lowerMemory.
void addIndexProbes(Lowering& lowering);
/// Replaces vector instructions with scalar ones.
void scalarizeVectors(Lowering& lowering);
/// Makes every result host-independent: removes undefined behavior and half arithmetic, and canonicalizes
/// NaNs.
void legalizeArithmetic(Lowering& lowering);
/// Checks that branch conditions are defined, passes each latch whether the loop state changed, and completes
/// the model.
void finalizeControlFlow(Lowering& lowering);
/// Clears `mayPoll` for each loop that cannot be waiting for another work-item.
void analyzeSpinLoops(Lowering& lowering);

/// Propagates which bits of each value are uninitialized. This pass and the next derive `variant` from a copy
/// of the lowered function.
void trackDefinedness(llvm::Function& function, const KernelModel& model, CodeVariant variant);
/// Simplifies `function`, removes the checks that cannot fail, and hoists loop invariants.
void optimizeVariant(llvm::Function& function, const KernelModel& model, CodeVariant variant);

/// Returns the instructions of type `Kind` in a vector, so that the caller can modify `function` while
/// iterating.
template <class Kind = llvm::Instruction>
std::vector<Kind*> collectInstructions(llvm::Function& function) {
  std::vector<Kind*> instructions;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* match = llvm::dyn_cast<Kind>(&instruction))
      instructions.push_back(match);
  return instructions;
}

/// Returns the reachable instructions in reverse postorder, so that definitions precede their non-phi uses.
std::vector<llvm::Instruction*> collectInReversePostOrder(llvm::Function& function);

/// Returns the number of elements of a vector type, and 1 for a scalar type.
inline unsigned countVectorLanes(const llvm::Type* type) {
  return type->isVectorTy() ? llvm::cast<llvm::FixedVectorType>(type)->getNumElements() : 1;
}

inline void replaceAndErase(llvm::Instruction* instruction, llvm::Value* replacement) {
  if (replacement != nullptr)
    instruction->replaceAllUsesWith(replacement);
  instruction->eraseFromParent();
}

} // namespace clsim

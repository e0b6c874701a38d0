#pragma once

// The interpreter's handlers for control flow and for calls into the runtime.

#include "core/kernel_model.hpp"
#include "core/value.hpp"
#include "interpreter/instruction.hpp"

namespace clsim {

namespace handlers {
void handleReturn(const Instruction* inst, Word* frame, WorkItem& item);
/// Jumps by `jump.ifTrue`.
void handleJump(const Instruction* inst, Word* frame, WorkItem& item);
/// Jumps by `jump.ifTrue` if register `a` is nonzero, and otherwise by `jump.ifFalse`.
void handleBranch(const Instruction* inst, Word* frame, WorkItem& item);
/// The operands in `details` are the sorted case values, then the condition. One jump per case follows this
/// instruction, then the default's. Continues at the matching jump.
void handleSwitch(const Instruction* inst, Word* frame, WorkItem& item);
/// Reads the work-item's input with index `immediate`.
void handleInput(const Instruction* inst, Word* frame, WorkItem& item);
/// Calls the PureFunction `immediate` on the operands of `details`.
void handlePureCall(const Instruction* inst, Word* frame, WorkItem& item);
} // namespace handlers

/// The addressing mode of a non-atomic load or store, which computes the offset from an index without a
/// separate instruction.
struct Indexing {
  bool isSignedInt = false; ///< Whether the index is first sign-extended from 32 bits.
  std::uint32_t scale = 1;
};

/// Returns whether the handler for `site` supports Indexing. If so, `details` must contain the index, not the
/// offset.
bool acceptsIndexing(const Site& site, CodeVariant variant);

/// Sets the handler of an `instruction` for a `clsim.perform` call. Its `details`, first operands and
/// `result` must already be set.
void selectOperationHandler(Instruction& instruction, const KernelModel& kernel, CodeVariant variant,
                            Indexing indexing);

/// Implements selectOperationHandler() for a load or store in the AssumeDefined variant.
void selectAccessHandler(Instruction& instruction, const KernelModel& kernel, Indexing indexing);

/// Returns the handler that computes the addition, subtraction or multiplication of `check` and reports
/// overflow, or null if there is none.
Handler findCheckedArithmeticHandler(const op::CheckArithmetic& check);

} // namespace clsim

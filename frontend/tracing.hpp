#pragma once

// Hooks with which promotePrivates and lowerMemory keep private variables visible to the debugger.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

namespace clsim {

/// When tracing, emits a trace of the `value` that is loaded from or stored to `variable`, which is being
/// promoted.
void traceRegister(IrEmitter& ir, const llvm::AllocaInst& variable, std::uint64_t offset, llvm::Value* value,
                   bool isWrite);

/// Returns whether `instruction` only passes an address to the debugger, which must not prevent promotion of
/// the variable.
bool isTracedAddress(const Lowering& lowering, const llvm::Instruction& instruction);
/// Returns the synthetic pointer that the debugger shows for `offset` in `variable` after its promotion.
Word getTracedAddress(const Lowering& lowering, const llvm::AllocaInst& variable, std::uint64_t offset);

/// When tracing, records that `variable` stays in memory as `object`.
void traceObject(Lowering& lowering, const llvm::AllocaInst& variable, ObjectId object);

} // namespace clsim

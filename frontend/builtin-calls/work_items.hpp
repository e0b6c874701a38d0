#pragma once

#include "frontend/ir_emitter.hpp"

namespace clsim {

// Emits the ids and sizes of the current work-item, as i64 values, for the lowerings of other built-ins.
llvm::Value* emitLocalSize(IrEmitter& ir, unsigned dimension);
llvm::Value* emitSubGroupLocalId(IrEmitter& ir);
/// Returns the size of this work-item's sub-group. The last sub-group of a work-group may be smaller than the
/// others.
llvm::Value* emitSubGroupSize(IrEmitter& ir);
llvm::Value* emitMaxSubGroupSize(IrEmitter& ir);

} // namespace clsim

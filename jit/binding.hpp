#pragma once

// Binding: lowers the calls of checked IR to calls into the runtime, and to inline fast paths.

#include "jit/operation_call.hpp"

#include <llvm/ADT/DenseSet.h>

namespace clsim {

/// Replaces the calls of checked IR with calls to the runtime and to inline_operations.cpp. Returns the
/// maximum number of operand and result words of any operation.
std::size_t bindOperations(const BindingContext& context);

/// Returns the accesses whose checks are inlined. Inlining is slow to compile, so these are the ones in the
/// deepest loops.
llvm::DenseSet<SiteId> selectInlinedAccesses(const llvm::Function& function, const KernelModel& kernel,
                                             bool usesGroupLoops);

/// Emits the code of a Load, Store or Atomic, and returns its result words.
Words bindAccess(const BindingContext& context, const OperationCall& call, bool shouldInline);

} // namespace clsim

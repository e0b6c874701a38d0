#pragma once

// Intel's sub-group block reads and writes. A block has one row per component of the value, and each row has
// one element per work-item of the sub-group.

#include "frontend/builtin-calls/builtin_call.hpp"

namespace clsim {

inline bool isBlockAccess(std::string_view name) {
  return name.starts_with("intel_sub_group_block_read") || name.starts_with("intel_sub_group_block_write");
}

llvm::Value* lowerBlockAccess(BuiltinCall& call);

/// Emits a check that the entire sub-group reaches `call` with the same scalar `argument`, which diagnostics
/// refer to as `name`.
void emitUniformArgumentCheck(BuiltinCall& call, llvm::Value* argument, std::string_view name);

} // namespace clsim

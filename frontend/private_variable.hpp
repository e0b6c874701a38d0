#pragma once

// Describes private variables and temporaries as memory objects.

#include "frontend/lowering.hpp"

#include <vector>

namespace clsim {

MemoryObject describePrivate(const Lowering& lowering, const llvm::AllocaInst& storage);

/// Returns the mask of the bytes of `type` that no member covers, or an empty vector if there are none. These
/// bytes count as initialized from a variable's declaration on, so that copying a struct does not make the
/// AssumeDefined variant bail out.
std::vector<bool> computeInitializedPadding(const DataType& type);

} // namespace clsim

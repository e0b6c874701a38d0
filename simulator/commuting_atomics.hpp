#pragma once

// Decides statically whether the order of a launch's atomics can affect its result.

#include "runtime/launch_context.hpp"

namespace clsim {

/// Whether the atomics on `space` give the same result in any order: their return values are unused, and all
/// those on one buffer or array perform the same commutative operation.
bool areAtomicsCommutative(const LaunchContext& launch, AddressSpace space);

} // namespace clsim

#pragma once

// Generates random, well-defined kernels for differential tests.

#include <cstdint>
#include <string>

namespace clsim {

/// Every generated kernel takes `(global const ulong* in, global ulong* out)`, and is launched with these
/// sizes.
inline constexpr unsigned kGeneratedInputCount = 64;
inline constexpr unsigned kGeneratedGroupSize = 4;
inline constexpr unsigned kGeneratedItemCount = 12;

std::string getGeneratedKernelName(std::uint64_t seed);

/// Returns a random kernel with its types and helper functions, whose names are unique to `seed`.
///
/// Its behavior is fully defined, so every implementation must write the same values to `out`: each
/// work-item's hash of its variables. With SINGLE_ENTRY_LOOPS defined, it computes the same result without
/// jumping into loops.
std::string generateKernel(std::uint64_t seed);

} // namespace clsim

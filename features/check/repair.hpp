#pragma once

// Adjusts a generated input until it is a valid launch that satisfies the user's requirements.

#include "core/random.hpp"
#include "features/check/input_space.hpp"

namespace clsim {

/// Makes small changes to `input`, never to a term in `pinned`, until its local size divides its global size
/// and it satisfies the conditions of `space`. Returns false if it fails.
bool repairInput(const InputSpace& space, Input& input, std::vector<Term> pinned, Random& random);

/// Returns the repaired default input. Throws InputError if none satisfies the conditions.
Input findInitialInput(const InputSpace& space);

/// Returns the valid local sizes that divide `global`, in ascending order.
std::vector<std::uint64_t> getDividingGroupSizes(const InputSpace& space, std::uint64_t global);

} // namespace clsim

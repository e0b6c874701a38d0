#pragma once

// Generates boundary and random operands for the tests of the built-ins.

#include "core/random.hpp"
#include "core/scalar.hpp"

#include <vector>

namespace clsim {

/// Returns 0, 1, the limits of `type`, and the values at which functions overflow or change algorithm, with
/// both signs.
const std::vector<Word>& getBoundaryValues(Scalar type);

/// Returns a random bit pattern, a number of moderate size, or a neighbor of a boundary value.
Word generateValue(Scalar type, Random& random);

/// Returns operand lists for `types`: every pair of boundary values, followed by `randomCount` random lists.
std::vector<std::vector<Word>> generateOperands(const std::vector<Scalar>& types, unsigned randomCount);

} // namespace clsim

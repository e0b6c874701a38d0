#pragma once

#include "features/check/shrink_input.hpp"

namespace clsim {

/// Returns notes on the conditions under which a cause reproduces, and on the `--require` that excludes it if
/// it needs non-default values.
///
/// It varies each variable of `shrunk.input` in turn, and looks for a simple condition that holds only in
/// passing launches. `failingInputs` are other inputs that failed.
std::vector<Note> describeConditions(const InputSpace& space, ReproductionPredicate& predicate,
                                     const ShrunkInput& shrunk, std::span<const Input> failingInputs);

} // namespace clsim

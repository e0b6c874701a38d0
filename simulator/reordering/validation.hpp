#pragma once

// Checks the reorderings that `--choices` requests against OpenCL's memory model.

#include "simulator/reordering/witnesses.hpp"
#include "simulator/run.hpp"

namespace clsim {

/// Returns the reorderings in `options.choices`, without those that the memory model forbids. So choices that
/// exposed a bug give a correct result once the kernel has the missing fence. The buffers of `launch` are
/// unchanged.
///
/// A run with a small graph is checked against the axioms. In a larger one, only non-atomic accesses may be
/// reordered, and only past accesses that cannot be ordered with them.
std::optional<Reorderings> validateReorderings(const Launch& launch, const RunOptions& options,
                                               const RunControl& control);

/// Returns a function that runs clones of `launch` with the schedule and the hoists of `options`. `launch`
/// must outlive it.
ReorderedRerun makeReorderedRerun(const Launch& launch, RunOptions options, const RunControl& control);

} // namespace clsim

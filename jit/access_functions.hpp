#pragma once

// Checked accesses, precompiled for each size. JIT-compiled code calls them where it has no inline check, and
// where its inline check fails.

#include "runtime/work_item.hpp"

namespace clsim {

/// Performs a Load, which ignores `storedBits`, or a Store, whose result is unspecified.
using ScalarAccessFunction = Word (*)(WorkItem& item, const MemorySite& site, Word base, Word displacement,
                                      Word storedBits);
/// Returns the function for `site`, or null unless it is a Load or Store of one lane.
ScalarAccessFunction findScalarAccessFunction(const MemorySite& site);

/// Performs an access. `words` contains the operands, followed by space for the results.
using GeneralAccessFunction = void (*)(WorkItem& item, const MemorySite& site, Word* words);
/// Returns the function for any Load, Store or Atomic `site`.
GeneralAccessFunction getGeneralAccessFunction(const MemorySite& site);

} // namespace clsim

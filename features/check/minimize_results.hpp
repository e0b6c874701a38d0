#pragma once

#include "features/check/input_search.hpp"

namespace clsim {

/// The second phase of check(): shrinks and describes each cause in `results`. `extraArgs` are appended to
/// each replay.
KernelCheckResult minimizeResults(const CheckContext& context, const InputSearchResults& results,
                                  const SearchBudget& limits, CommandResult& result,
                                  std::span<const std::string> extraArgs = {});

} // namespace clsim

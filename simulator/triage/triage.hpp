#pragma once

// Triage reruns a launch that has findings, to determine whether each changes the results, and which source
// edit fixes it. The reruns are bounded by counts, never by time.

#include "simulator/request/prepared_launch.hpp"

#include <functional>

namespace clsim {

enum class TriageLevel : std::uint8_t { None, Effect, EffectAndFixIt };

struct TriageOptions {
  RunControl control;
  /// By default every finding gets TriageLevel::EffectAndFixIt.
  std::function<TriageLevel(const Finding&)> getLevel;
  bool ignoreLimits = false; ///< Whether to search for fix-its without the usual budgets, as for a patch.
};

/// Whether triageFindings() would rerun `launch`, which gave `result`.
bool needsTriage(const Launch& launch, const RunResult& result, const TriageOptions& options = {});

/// Reruns `prepared` to set the effect and the fix-it of each of `findings`. `prepared` must not have run,
/// and must produce `findings` when it is run. It is left unchanged.
void triageFindings(const PreparedLaunch& prepared, std::vector<Finding>& findings,
                    const TriageOptions& options);

} // namespace clsim

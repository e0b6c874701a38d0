#pragma once

// Determines whether a finding changes a launch's results, by rerunning it with other schedules or fill
// patterns.

#include "simulator/triage/reduced_launch.hpp"

namespace clsim {

/// Whether reruns can show an effect of `finding`.
bool isEffectMeasurable(const Finding& finding);

/// Reruns `reduced`, which must reproduce all of `findings`, and sets the effects that this establishes. Any
/// rerun that differs gives Effect::ChangesResults. Effect::NoneSeen requires the full range, run to
/// completion.
void measureEffects(const ReducedLaunch& reduced, std::span<Finding* const> findings);

} // namespace clsim

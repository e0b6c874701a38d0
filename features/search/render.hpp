#pragma once

// Renders the results of `explore`, `explore --vary` and `explain` as text.

#include "features/search/explain.hpp"
#include "features/search/explore.hpp"
#include "features/search/portability.hpp"

namespace clsim {

/// Returns "right", "wrong", "varies", "hangs" or "refused".
std::string_view getName(Verdict verdict);

// These functions return complete lines.

/// Renders the schedule count, the elements in which the outcomes differ, and the outcomes. `displayed` lists
/// the buffers to print. `shorten` truncates long buffers and the list of outcomes.
std::string renderOutcomes(const Exploration& exploration, std::span<const BufferView> displayed,
                           bool shorten);
/// Renders the table and its footnotes.
std::string renderTable(const PortabilityTable& table);
/// Renders whether the values were reproduced, the schedule summary, and the replay options.
std::string renderExplanation(const Explanation& explanation);

} // namespace clsim

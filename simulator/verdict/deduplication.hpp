#pragma once

// Decides which findings have the same cause, and merges them.

#include "core/finding.hpp"

namespace clsim {

/// The origin of two findings, which determines how much they must have in common to match.
enum class MatchScope : std::uint8_t {
  Fingerprint,  ///< Anywhere: they share a fingerprint.
  Launch,       ///< One launch: also copies of the same code, or findings with the same fix-it.
  Search,       ///< Other schedules or inputs of one kernel: also the same variable on a shared line.
  Program,      ///< Launches of a host program: also the same code in another kernel or generated variant.
  EditedSource, ///< Before and after an edit, which may move any line: also the same variable.
};

/// Whether `left` and `right` report the same bug under the rules of `scope`. No other function compares
/// findings.
bool haveSameCause(const Finding& left, const Finding& right, MatchScope scope);

/// Whether one of `findings` shares a fingerprint with `finding`.
bool containsFinding(std::span<const Finding> findings, const Finding& finding);

/// Adds the count, locations, identities, effect and fix-it of `copy` to `finding`.
void mergeInto(Finding& finding, const Finding& copy);

/// Adds only the lines of `variant`, a finding with the same cause under another schedule or input.
void addVariantLocations(Finding& finding, const Finding& variant);

/// Merges the findings of one launch that have the same cause.
void deduplicateFindings(std::vector<Finding>& findings);

/// Replaces each finding that is only a consequence of a race or a divergent barrier with a note on that
/// cause.
void foldSecondaryFindings(std::vector<Finding>& findings);

} // namespace clsim

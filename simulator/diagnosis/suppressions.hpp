#pragma once

// Matches findings against the suppressions from `--ignore` and from source comments.

#include "core/run_options.hpp"

#include <span>

namespace clsim {

/// Parses comments of the form `// clsim: allow(KIND, KIND) reason`. Each applies to its own line or, if that
/// line has no code, to the next.
std::vector<Suppression> parseInlineSuppressions(const SourceFiles& sources);

/// Whether `suppressions` or `inlineSuppressions` match a finding of `kind` at one of `locations`. Adds the
/// indices of the matching `suppressions` to `usedIndices`.
bool isSuppressed(std::span<const Suppression> suppressions, std::span<const Suppression> inlineSuppressions,
                  FindingKind kind, std::string_view kernel, std::span<const SourceRange> locations,
                  std::vector<std::size_t>& usedIndices);

/// Returns `suppression` in the syntax of `--ignore`.
std::string formatSuppression(const Suppression& suppression);

} // namespace clsim

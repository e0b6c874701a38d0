#pragma once

// GoogleTest matchers for the results of Kernel::run(), explore() and check(). A failure prints the
// diagnostics.

#include "clsim/clsim.hpp"

#include <algorithm>

#include <gmock/gmock.h>

namespace clsim {

// Matchers follow GoogleTest's naming convention.
// NOLINTBEGIN(readability-identifier-naming)

/// Matches if there is no error finding, and no gap that invalidates the verdict. Warnings are allowed.
MATCHER(IsClean, negation ? "has an error finding, or no verdict" : "has a verdict, and no error finding") {
  return arg.isClean;
}

MATCHER_P(HasFinding, kind,
          std::string(negation ? "has no " : "has a ") + std::string(getName(kind)) + " finding") {
  return std::ranges::any_of(getFindings(arg), [&](const Finding& f) { return f.kind == kind; });
}

/// Matches if a finding of `kind` has a location on source line `line`.
MATCHER_P2(HasFinding, kind, line,
           std::string(negation ? "has no " : "has a ") + std::string(getName(kind)) + " finding on line " +
               std::to_string(line)) {
  return std::ranges::any_of(getFindings(arg), [&](const Finding& f) {
    return f.kind == kind &&
           std::ranges::count(f.locations, static_cast<std::uint32_t>(line), &SourceRange::line) > 0;
  });
}

/// Matches if every explored schedule gave the same result.
MATCHER(HasOneOutcome, negation ? "has several outcomes" : "has one outcome") {
  return arg.outcomes.size() == 1;
}

// NOLINTEND(readability-identifier-naming)

} // namespace clsim

#pragma once

// Renders fix-its as the file that `--patch` writes.

#include "core/finding.hpp"

#include <span>

namespace clsim {

/// Returns the verified fix-its as a unified diff, for `git apply` or `patch -p0` in the working directory.
/// Empty if there are none.
std::string renderPatch(std::span<const Finding> findings, const SourceFiles& sources);

/// Returns a note such as "wrote the fixes for 2 of 3 errors to 'fix.patch'".
std::string describePatch(std::span<const Finding> findings, const std::string& path);

} // namespace clsim

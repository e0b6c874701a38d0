#pragma once

// Renders results in SARIF (Static Analysis Results Interchange Format), for `--format sarif`.

#include "simulator/verdict/command_result.hpp"

namespace clsim {

/// Returns a SARIF 2.1.0 log. `defaultFile` is used for a finding that has no location.
std::string renderSarif(const CommandResult& result, const std::string& defaultFile = "clsim");

} // namespace clsim

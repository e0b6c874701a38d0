#pragma once

// Validates the binary structure of a SPIR-V module before the translator reads it.

#include <string_view>

namespace clsim::spirv {

/// Returns whether every instruction and function of `module` is complete, and every entry point is defined.
/// Newer translators accept a truncated module without an error.
bool isComplete(std::string_view module);

} // namespace clsim::spirv

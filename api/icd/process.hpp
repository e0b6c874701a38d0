#pragma once

// Integrates the ICD with the lifecycle of the host process.

namespace clsim::icd {

/// Installs the ICD's fork, exit and crash handlers. Must be called once.
void installProcessHooks();

} // namespace clsim::icd

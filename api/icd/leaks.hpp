#pragma once

// Detects `leak` findings: OpenCL objects that the host has not released when the process exits.

namespace clsim::icd {

/// Symbolizes the creation sites of the leak candidates, while LLVM's static objects still exist.
void prepareLeakReport();
/// Reports each call site that created many objects that the host has not released.
void reportLeaks();
/// Called in a forked child, which is not responsible for releasing its parent's objects.
void excludeInheritedObjects();

} // namespace clsim::icd

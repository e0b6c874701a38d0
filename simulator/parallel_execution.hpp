#pragma once

// Runs a launch's work-groups on several host threads, with the same result as on one.

#include "runtime/execution.hpp"

namespace clsim {

/// Returns the thread count for `request`: 1 unless a parallel execution is sure to give the sequential
/// result. `wasSlow` is whether the kernel's previous execution took long enough to amortize starting
/// threads.
unsigned chooseThreadCount(const LaunchContext& launch, const ExecutionRequest& request, bool wasSlow);

/// Runs an execution with the race filter on `threadCount` threads. If it finishes without interruption, it
/// found no violation, and its result equals that of a single-threaded execution. If it bails out with
/// NeedsOneThread, the caller must roll it back and repeat it on one thread.
ExecutionResult executeInParallel(const LaunchContext& launch, const KernelCode& code,
                                  std::vector<ShadowConfig>& shadowConfigs, unsigned threadCount);

} // namespace clsim

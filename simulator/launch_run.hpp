#pragma once

// A launch may take several executions. The first assumes that memory is defined and runs only the race
// filter, so that a clean launch pays for nothing else. Executions are deterministic, so if one finds
// something to explain, its writes are rolled back and another runs the race detector on just the affected
// addresses.

#include "simulator/run.hpp"
#include "simulator/schedule_factory.hpp"

namespace clsim {

/// Runs the executions of `launch` for run(), and never starts another run. `request.reorderings` must
/// already be resolved. `makePolicy` is not called if `request` has a policy. The result includes
/// `instrumentedResults`.
RunResult runResolved(const Launch& launch, const RunOptions& options, const RunRequest& request,
                      const PolicyFactory& makePolicy, const RunResult& instrumentedResults = {});

} // namespace clsim

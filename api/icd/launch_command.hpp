#pragma once

// Runs an enqueued kernel on the simulator, and reports its findings.

#include "api/host-report/journal.hpp"
#include "api/icd/command.hpp"
#include "api/icd/launch_accesses.hpp"
#include "api/icd/program.hpp"
#include "simulator/launch.hpp"

namespace clsim::icd {

/// A launch with the arguments that it had when the host enqueued it. It is the CommandAction of a kernel
/// command.
struct LaunchCommand {
  void operator()(RunningCommand& command) const;
  /// Moves the findings out of `run`, finalizes them, and adds them to the report.
  void reportResult(LaunchInfo launchInfo, const RunOptions& options, RunResult& run) const;

  std::shared_ptr<const BuiltProgram> built;
  Launch launch;
  std::vector<LaunchMemory> memory;
  std::vector<CallRef> setArgCalls; ///< Copied from Kernel::setArgCalls.
  bool mayRunConcurrently = false;
  bool isLocalSizeImplicit = false; ///< True if the host passed no local size and clsim chose it.
};

} // namespace clsim::icd

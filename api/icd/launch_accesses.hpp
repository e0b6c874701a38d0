#pragma once

// Converts a launch's memory accesses into accesses of its command, for `queue-race` and `host-race` checks.

#include "api/icd/program.hpp"
#include "api/icd/running_command.hpp"
#include "runtime/touched_bytes.hpp"
#include "simulator/launch.hpp"
#include "simulator/run_result.hpp"

namespace clsim::icd {

/// Device memory that a launch can access.
struct LaunchMemory {
  MemoryView view;
  /// Empty for memory that the kernel reaches through a stored pointer.
  std::optional<std::size_t> parameterIndex;
};

/// Determines which bytes a launch accesses, and records them in its RunningCommand.
///
/// The simulator traces the exact bytes where they can affect the verdict. Otherwise a kernel counts as
/// reading all of each buffer argument, and as writing all of each buffer that it wrote to.
class LaunchAccesses {
public:
  /// Begins the access to each entry of `memory`, and selects what to trace. Must be called immediately
  /// before the launch runs.
  LaunchAccesses(RunningCommand& command, const Launch& launch, const BuiltProgram& built,
                 std::span<const LaunchMemory> memory, bool mayRunConcurrently);

  [[nodiscard]] std::span<const TraceRequest> getTraceRequests() const { return requests_; }
  void recordAccesses(const RunResult& result);

private:
  [[nodiscard]] std::optional<TraceRequest::Depth> selectTraceDepth(const MemoryView& view,
                                                                    bool mayRunConcurrently) const;
  [[nodiscard]] bool isCheapToScan(const Allocation& allocation) const;
  void requestTrace(Allocation& allocation, TraceRequest::Depth depth);
  [[nodiscard]] const TouchedBytes* findTouchedBytes(Allocation& allocation, const RunResult& result) const;

  RunningCommand& command_;
  const Launch& launch_;
  const BuiltProgram& built_;
  std::span<const LaunchMemory> memory_;
  std::vector<TraceRequest> requests_;
  std::vector<GlobalVariable> variables_;
};

} // namespace clsim::icd

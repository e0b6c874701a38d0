#pragma once

// The result of run().

#include "core/finding.hpp"
#include "runtime/touched_bytes.hpp"
#include "simulator/launch.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace clsim {

/// How a result was computed. Unlike the result, this may vary with the engine and the thread count.
struct RunStatistics {
  std::uint32_t executionCount = 0;
  bool usedJit = false;
  std::uint32_t threadCount = 1;    ///< Of the execution that gave the result.
  std::uint32_t maxThreadCount = 1; ///< Of any execution, even one that was rolled back.
  bool switchedEngine = false;      ///< Whether the interpreter bailed out in favor of compiled code.
  // Of the execution that gave the result:
  bool usedGroupLoops = false;         ///< Whether its work-items ran as loops, without fibers.
  bool usedSequentialFastPath = false; ///< See sequential_fast_path.hpp.
};

/// The outcome of a launch, apart from the changes to its buffers.
struct RunResult {
  RunStatus status = RunStatus::Completed;
  std::vector<Finding> findings;     ///< Errors first, then in source order.
  std::uint64_t suppressedCount = 0; ///< Findings that matched an inline suppression or one of the options.
  std::string printfOutput;
  std::vector<bool> wasWritten; ///< For each parameter, whether the kernel wrote to its buffer or image.
  /// For each auto-sized parameter, the bytes that the kernel needed.
  std::vector<std::uint64_t> inferredSizes;
  std::vector<std::string> groupStates; ///< After an interruption, one line for each resident group.
  RunStatistics statistics;
  std::vector<std::size_t> usedSuppressionIndices; ///< Of the suppressions in the options that matched.

  // Set only if the RunRequest requires them:
  std::optional<Launch> inputs;            ///< A copy of the launch as it was before the run.
  std::vector<TouchedBytes> accessedBytes; ///< For each TraceRequest.
  std::vector<std::size_t> digests;        ///< For each argument, a hash of what the run changed in it.

  [[nodiscard]] bool hasErrors() const { return containsError(findings); }
  [[nodiscard]] bool isTruncated() const { return status >= RunStatus::StepLimit; }
};

} // namespace clsim

#pragma once

// Estimates the cost of each source line on a device that runs warps in lock-step. A copy of the launch runs
// with counting instrumentation, and observers sum branches and memory requests per warp. The manual
// describes the model.

#include "simulator/run.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace clsim {

inline constexpr std::uint64_t kBankCount = 32;
inline constexpr std::uint64_t kBankBytes = 4;
inline constexpr std::uint64_t kTransactionBytes = 32;

/// A *request* is one access executed together by all active lanes of a warp.
struct LineStatistics {
  std::string file;
  std::uint32_t line = 0;
  std::uint64_t operationCount = 0;       ///< Summed over work-items.
  std::uint64_t branchCount = 0;          ///< Conditional branches, counted once per warp.
  std::uint64_t divergentBranchCount = 0; ///< Branches at which the lanes took different targets.
  std::uint64_t localRequestCount = 0;
  std::uint64_t bankConflictCount = 0; ///< Passes over the banks beyond the minimum for the data size.
  std::uint64_t maxConflictWays = 0;   ///< The maximum over all requests; 1 means no conflict.
  std::uint64_t globalRequestCount = 0;
  std::uint64_t transactionCount = 0;
  std::uint64_t minTransactionCount = 0; ///< The count if the same bytes were contiguous and aligned.
};

struct Statistics {
  std::uint32_t warpSize = 32;
  bool isComplete = true; ///< False if the launch does not finish in lock-step.
  bool isInterrupted = false;
  std::vector<LineStatistics> lines; ///< The lines that executed, in source order.
};

/// Returns the per-line statistics of a run of a copy of `initialLaunch`, which must have no auto-sized
/// buffer. Uses the warp size of `options`, or 32 if that is 1.
Statistics measureStatistics(const Launch& initialLaunch, RunOptions options, const RunControl& control = {});

} // namespace clsim

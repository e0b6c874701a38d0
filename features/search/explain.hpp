#pragma once

// `explain`: searches for a device and a schedule that reproduce the values observed on real hardware.

#include "features/search/observed_values.hpp"
#include "features/search/search_limits.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace clsim {

struct ExplainOptions {
  bool searchContraction = true; ///< False if the user set `--fp-contract`.
  SearchBudget limits;
  std::uint32_t likelyWarpSize = 32; ///< Tried first for a wide launch that sets no warp size.
};

/// An observed value that the closest run does not reproduce.
struct MismatchDescription {
  std::string element; ///< "total[3]"
  std::string observed;
  std::string simulated;
};

/// The simplest run that reproduces the observed values, or else the closest one.
struct Explanation {
  bool found = false;
  PreparedLaunch prepared;                     ///< Not yet run. Its request has the options that were found.
  LaunchReport report;                         ///< The report of running `prepared`.
  std::vector<std::string> replay;             ///< The options to append to the launch to reproduce the run.
  std::vector<std::string> summary;            ///< Sentences that describe the run.
  std::uint64_t uninitializedCount = 0;        ///< Values that match only because they are poison in the run.
  std::uint64_t mismatchCount = 0;             ///< Values that do not match.
  std::vector<MismatchDescription> mismatches; ///< The first few mismatches.
  std::uint64_t runCount = 0;                  ///< Runs made by the search.
  std::uint64_t observedCount = 0;             ///< Observed values, excluding wildcards.
};

/// Searches for a run of `launch` that reproduces `observed`. Options that `launch.request` sets are kept,
/// and the others are searched: local size, warp size, resident groups, barriers, local-init, memory,
/// contraction, schedule and reorderings. `launch` must not have run and is not modified; it may have
/// auto-sized buffers.
Explanation explain(const PreparedLaunch& launch, std::span<const ObservedBuffer> observed,
                    const ExplainOptions& options = {});

} // namespace clsim

#pragma once

// A search runs one launch under many schedules. explore() collects the distinct outcomes and findings: from
// all inequivalent schedules if the limits allow (dpor.hpp), and otherwise from a sample. explain()
// (explain.hpp) looks for one schedule that reproduces the values observed on a device. Both shrink each
// schedule that they report to a short replay.

#include "clsim/report.hpp"
#include "features/search/search_limits.hpp"
#include "simulator/report/launch_report.hpp"
#include "simulator/verdict/command_result.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace clsim {

struct SearchResults;
class ScheduleRunner;

/// The result of explore(), with a replay for each outcome and finding.
struct Exploration {
  std::uint64_t runCount = 0;
  bool exhaustive = false; ///< Whether no schedule has another outcome or finding; see `includesReorderings`.
  bool interrupted = false;
  std::vector<Outcome> outcomes;       ///< In order of discovery; the first is that of `clsim run`.
  std::vector<SearchFinding> findings; ///< From all runs, errors first. Not yet finalized.
  std::uint64_t suppressedCount = 0;   ///< In the first run.
  bool includesReorderings = false; ///< Whether the search covered the reorderings that weak memory allows.
};

/// Runs `launch` under many schedules without modifying its buffers. No argument may be auto-sized. The
/// result does not depend on `options.threads`.
Exploration explore(const Launch& launch, const RunOptions& options = {}, const SearchBudget& limits = {});

/// The second phase of explore(): shrinks and replays a schedule for each outcome and finding in `results`.
/// Shrinking stops at an interrupt, and after a short timeout if `limits.seconds` is set.
Exploration minimizeResults(const ScheduleRunner& runner, const SearchResults& results,
                            const SearchBudget& limits = {});

/// Adds the findings and gaps of an exploration of `prepared` to `result`.
void addExploration(CommandResult& result, const PreparedLaunch& prepared, const Exploration& exploration);

/// Returns the indices at which `outcomes` differ in `buffer`.
std::vector<std::uint64_t> findDifferingIndices(const std::vector<Outcome>& outcomes, std::size_t buffer);

} // namespace clsim

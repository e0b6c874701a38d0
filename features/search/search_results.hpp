#pragma once

// The first phase of explore(): runs many schedules, and counts their outcomes and findings.

#include "features/search/schedule_runner.hpp"
#include "features/search/search_limits.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <cstdint>
#include <map>

namespace clsim {

/// How often an outcome or a finding occurred, and the first schedule that produced it.
struct Occurrence {
  std::uint64_t count = 0;
  std::uint64_t firstRun = 0; ///< The index of that schedule's run; 0 is the user's own schedule.
  RunOptions schedule;
  std::shared_ptr<const SearchRun> cachedRun; ///< The first run, if it was slow.
};

/// The outcomes and findings of many runs. add() is commutative and associative, so shards merge in any
/// order.
struct SearchResults {
  std::uint64_t runCount = 0;
  bool exhaustive = false;
  bool interrupted = false;
  std::map<Fingerprint, Occurrence> outcomes;
  std::map<Fingerprint, Occurrence> findings;

  void add(const SearchResults& other);
};

/// Hashes the kind, severity, variable and locations of `finding`.
Fingerprint computeFingerprint(const Finding& finding);

/// Runs all inequivalent schedules if `limits` allow, and otherwise a sample from all policies. Runs are
/// numbered, and only those that `shard` owns are counted.
SearchResults exploreSchedules(const ScheduleRunner& runner, const SearchBudget& limits, Shard shard = {});

} // namespace clsim

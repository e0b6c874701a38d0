#pragma once

// The search consists of independent fuzz workers, so threads and shards can divide them without changing the
// result. Each worker runs its part of the boundary values, and then mutates the inputs that gave new
// coverage: at random, and guided by the distances of comparisons and indices (as in Redqueen: Aschermann et
// al., NDSS 2019).

#include "features/check/input_runner.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim {

/// The results of one or more workers.
struct InputSearchResults {
  std::uint64_t runCount = 0;
  std::uint64_t truncatedCount = 0;
  std::uint64_t suppressedCount = 0; ///< The maximum over all runs.
  std::set<SiteId> reached;          ///< The sites of the blocks that were entered.
  /// For each cause, the smallest and the largest inputs that reproduce it, sorted by size.
  std::map<std::string, std::vector<Input>> failingInputs;

  /// Merges `other` into this. The result does not depend on the order of the merges.
  void add(const InputSpace& space, const InputSearchResults& other);
  void addFailingInput(const InputSpace& space, const std::string& cause, const Input& input);
};

/// The first phase of check(): runs the fuzz workers that `shard` owns, and merges their results.
InputSearchResults searchInputs(const CheckContext& context, const SearchBudget& limits, Shard shard = {});

} // namespace clsim

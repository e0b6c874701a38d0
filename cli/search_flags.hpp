#pragma once

// The options that several commands share for search limits, sharding and a reference kernel.

#include "cli/command.hpp"
#include "features/check/oracle.hpp"
#include "features/search/search_limits.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim::cli {

/// Declares `--runs`, whose help text is `runsHelp`, and `--time`.
void declareSearchLimits(CommandSyntax& syntax, SearchBudget& limits,
                         std::string_view runsHelp = "Stop after this many schedules");

/// The `--reference` and `--tolerance` options.
class OracleFlags {
public:
  void declareOptions(CommandSyntax& syntax);

  /// Returns the reference kernel's name, or "" if there is none.
  [[nodiscard]] const std::string& getReference() const { return referenceName_; }
  /// Returns the oracle that compares results with those of the reference kernel, or an empty oracle if there
  /// is none. Throws InputError if that kernel is invalid, or `--tolerance` is provided without it.
  [[nodiscard]] ResultOracle makeOracle(const LaunchRequest& request, const Program& program,
                                        const Baseline* baseline) const;

private:
  std::string referenceName_;
  double tolerance_ = 0;
};

void declareShardOption(CommandSyntax& syntax, std::optional<Shard>& shard);
/// Throws InputError if `shard` is combined with a time limit or with output files.
void validateShardOptions(const std::optional<Shard>& shard, const SearchBudget& limits, bool writesFiles);

} // namespace clsim::cli

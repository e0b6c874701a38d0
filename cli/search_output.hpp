#pragma once

// Reports the results of the search commands: `explore`, `check` and `merge`.

#include "cli/output_flags.hpp"
#include "features/check/check_shard.hpp"
#include "features/search/portability.hpp"

namespace clsim::cli {

// The report functions finalize the findings and print the report. `extraArgs` are appended to each replay
// command.

/// Reports the result of `explore` or `merge`. If `shard` is set, prints only JSON, with `shard` in it for
/// `merge`.
CommandResult reportExploration(const OutputFlags& output, const PreparedLaunch& inputs,
                                Exploration exploration, const SearchBudget& limits,
                                std::vector<std::string> extraArgs,
                                const std::optional<std::string>& shard = {});

/// Reports the result of `explore --vary`.
CommandResult reportPortabilityTable(const OutputFlags& output, const PortabilityTable& table,
                                     const RunOptions& options);

/// Throws InputError for an output option that `check` cannot satisfy. Call this before the search.
void validateCheckOutputs(const OutputFlags& output, const CheckContext& context);

/// Reports the result of `check` or `merge`. If `shards` is not empty, prints only JSON, with `shards` in it
/// for `merge`.
CommandResult reportSearches(const OutputFlags& output, std::span<const KernelSearch> searches,
                             const SearchBudget& limits, const std::vector<std::string>& extraArgs,
                             std::span<const std::string> shards = {});

} // namespace clsim::cli

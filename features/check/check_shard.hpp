#pragma once

// Serializes the partial results of `check --shard`, and merges them.

#include "features/check/input_search.hpp"
#include "features/search/shard.hpp"

namespace clsim {

/// Encodes one shard of the search of a kernel as text, including its source. The oracle's reference, if any,
/// must be a kernel of the same program.
std::string encodeCheckShard(const CheckContext& context, std::optional<std::uint64_t> runCount, Shard shard,
                             const InputSearchResults& shardResults);

/// The context and results of the search of one kernel.
struct KernelSearch {
  std::unique_ptr<CheckContext> context;
  InputSearchResults results;
};

/// Decodes and merges `shards` into the results of an unsharded search. `adjustRequest` may change how the
/// request is run. Throws as mergeShards() does.
KernelSearch mergeCheckShards(std::span<const EncodedShard> shards,
                              const std::function<void(LaunchRequest&)>& adjustRequest);

} // namespace clsim

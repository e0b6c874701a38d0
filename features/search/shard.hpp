#pragma once

// Serializes the partial results of `--shard` searches, and merges them.

#include "features/search/search_results.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace clsim {

/// Encodes the results of one shard as text. It embeds the launch as a saved run, so merging needs no other
/// file.
std::string encodeShard(const PreparedLaunch& prepared, std::optional<std::uint64_t> runCount, Shard shard,
                        const SearchResults& shardResults);

struct EncodedShard {
  std::string name; ///< For error messages.
  std::string text;
};

// Every kind of shard starts with the records `launch`, `search` (the shard count, and `--runs` or 0) and
// `share` (the shard index, and any format-specific fields).
enum ShardRecord : std::uint8_t { kShardLaunch, kShardSearch, kShardIndex, kShardContents };

/// Encodes the three common records, followed by `contents`, as hexadecimal text.
std::string encodeShardRecords(const RecordFormat& format, std::string launch,
                               std::optional<std::uint64_t> runCount, Shard shard,
                               std::string_view extraFields, const std::vector<Record>& contents);
/// Returns the records of each shard. Throws InputError unless `shards` has every shard of one search exactly
/// once.
std::vector<std::vector<Record>> decodeShardRecords(const RecordFormat& format,
                                                    std::span<const EncodedShard> shards);
[[noreturn]] void throwDamagedShard(const std::string& name);

struct MergedShards {
  LaunchRequest request;
  SearchResults results; ///< Equal to the results of an unsharded search.
};

/// Decodes and merges `shards`. Throws InputError unless it has every shard of one search exactly once and
/// undamaged.
MergedShards mergeShards(std::span<const EncodedShard> shards);

} // namespace clsim

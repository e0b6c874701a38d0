#include "features/search/shard.hpp"

#include "clsim/error.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/saved_run.hpp"

#include <iterator>
#include <map>

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>

namespace clsim {
namespace {

/// The `share` record also has the run count and whether the search is exhaustive. One `outcome` or `finding`
/// record follows for each occurrence: its fingerprint, its count, its first run, and that run's options.
constexpr RecordFormat kFormat{"clsim-shard", "shard", 1};

std::vector<Record> decodeRecords(const RecordFormat& format, const EncodedShard& shard) {
  std::string bytes;
  try {
    boost::algorithm::unhex(shard.text, std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    throwDamagedShard(shard.name);
  }
  std::vector<Record> records = format.decode(bytes, shard.name);
  if (records.size() < kShardContents)
    throwDamagedShard(shard.name);
  return records;
}

std::vector<std::string> splitFields(const Record& record, std::size_t minCount, const std::string& name) {
  std::vector<std::string> fields = splitShellArgs(record.bytes);
  if (fields.size() < minCount)
    throwDamagedShard(name);
  return fields;
}

SearchResults decodeResults(std::span<const Record> records, const RunOptions& options,
                            const std::string& name) {
  const std::vector<std::string> shardFields = splitFields(records[kShardIndex], 3, name);
  SearchResults results{.runCount = parseCount(shardFields[1]), .exhaustive = parseSwitch(shardFields[2])};
  for (const Record& record : records.subspan(kShardContents)) {
    const std::vector<std::string> fields = splitFields(record, 3, name);
    (record.tag == "outcome" ? results.outcomes : results.findings)[parseCount(fields[0])] = {
        parseCount(fields[1]), parseCount(fields[2]), withOptions(options, std::span(fields).subspan(3))};
  }
  return results;
}

} // namespace

std::string encodeShard(const PreparedLaunch& prepared, std::optional<std::uint64_t> runCount, Shard shard,
                        const SearchResults& shardResults) {
  const RunOptions portableOptions = withDefaultPerformance(prepared.request.options);
  std::vector<Record> records;
  for (const auto& [tag, occurrences] :
       {std::pair("outcome", &shardResults.outcomes), std::pair("finding", &shardResults.findings)})
    for (const auto& [fingerprint, occurrence] : *occurrences)
      records.push_back(
          {tag, fmt::format("{} {} {} {}", fingerprint, occurrence.count, occurrence.firstRun,
                            joinShellArgs(serializeOptions(occurrence.schedule, prepared.request.options)))});
  return encodeShardRecords(
      kFormat,
      encodeSavedRun(prepared.launch, prepared.request.getBuildRequests(), portableOptions,
                     {getShowAsValues(prepared), makeReport(prepared, prepared.launch, {}).defaults}),
      runCount, shard, fmt::format("{} {}", shardResults.runCount, shardResults.exhaustive), records);
}

void throwDamagedShard(const std::string& name) {
  throw InputError(fmt::format("{}: the shard is damaged", name));
}

std::string encodeShardRecords(const RecordFormat& format, std::string launch,
                               std::optional<std::uint64_t> runCount, Shard shard,
                               std::string_view extraFields, const std::vector<Record>& contents) {
  std::vector<Record> records = {{"launch", std::move(launch)},
                                 {"search", fmt::format("{} {}", shard.count, runCount.value_or(0))},
                                 {"share", fmt::format("{} {}", shard.index, extraFields)}};
  std::ranges::copy(contents, std::back_inserter(records));
  return boost::algorithm::hex_lower(format.encode(records));
}

std::vector<std::vector<Record>> decodeShardRecords(const RecordFormat& format,
                                                    std::span<const EncodedShard> shards) {
  const std::vector<Record> first = decodeRecords(format, shards[0]);
  const std::uint64_t count = parseCount(splitFields(first[kShardSearch], 1, shards[0].name)[0], 1);
  std::vector<std::vector<Record>> shardRecords;
  std::map<std::uint64_t, std::string> names;
  for (const EncodedShard& shard : shards) {
    const std::vector<Record>& records = shardRecords.emplace_back(decodeRecords(format, shard));
    if (records[kShardLaunch].bytes != first[kShardLaunch].bytes ||
        records[kShardSearch].bytes != first[kShardSearch].bytes)
      throw InputError(fmt::format(
          "{} and {} are shards of different searches: they differ in {}", shards[0].name, shard.name,
          records[kShardLaunch].bytes != first[kShardLaunch].bytes ? "the kernel, its inputs or its options"
                                                                   : "--runs or the number of shards"));
    const std::uint64_t index = parseCount(splitFields(records[kShardIndex], 1, shard.name)[0], 0, count - 1);
    if (const auto [existing, isNew] = names.emplace(index, shard.name); !isNew)
      throw InputError(
          fmt::format("{} and {} are both shard {}/{}", existing->second, shard.name, index + 1, count));
  }
  for (std::uint64_t index = 0; index < count; ++index)
    if (!names.contains(index))
      throw InputError(fmt::format("shard {}/{} is missing: only {} of the {} were given", index + 1, count,
                                   names.size(), count));
  return shardRecords;
}

MergedShards mergeShards(std::span<const EncodedShard> shards) {
  const std::vector<std::vector<Record>> shardRecords = decodeShardRecords(kFormat, shards);
  MergedShards merged{decodeSavedRun(shardRecords[0][kShardLaunch].bytes, shards[0].name),
                      {.exhaustive = true}};
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const SearchResults shardResults = decodeResults(shardRecords[i], merged.request.options, shards[i].name);
    merged.results.add(shardResults);
    merged.results.exhaustive &= shardResults.exhaustive;
  }
  return merged;
}

} // namespace clsim

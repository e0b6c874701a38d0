#include "features/check/check_shard.hpp"

#include "features/check/oracle.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/saved_run.hpp"

#include <nlohmann/json.hpp>

namespace clsim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArgumentValues, pattern, fill, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, global, local, arguments, schedule)

// The keys are part of the shard format.
// NOLINTBEGIN(readability-identifier-naming): nlohmann::json requires these names.
void to_json(nlohmann::json& json, const InputSearchResults& results) {
  json = {{"runs", results.runCount},
          {"cutShort", results.truncatedCount},
          {"suppressed", results.suppressedCount},
          {"reached", results.reached},
          {"sightings", results.failingInputs}};
}

void from_json(const nlohmann::json& json, InputSearchResults& results) {
  json.at("runs").get_to(results.runCount);
  json.at("cutShort").get_to(results.truncatedCount);
  json.at("suppressed").get_to(results.suppressedCount);
  json.at("reached").get_to(results.reached);
  json.at("sightings").get_to(results.failingInputs);
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// The three common shard records are followed by `survey`, an InputSearchResults as CBOR. The `launch`
/// record is a nested record file of `run` (a saved run, for the source and any stored arguments) and
/// `request` (a StoredRequest as CBOR).
constexpr RecordFormat kFormat{"clsim-check-shard", "shard", 1};

struct StoredRequest {
  std::string file;
  std::vector<std::string> options;
  std::string reference;
  double tolerance = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredRequest, file, options, reference, tolerance)

std::string toCbor(const nlohmann::json& json) {
  const std::vector<std::uint8_t> bytes = nlohmann::json::to_cbor(json);
  return {bytes.begin(), bytes.end()};
}

bool containsFloat(const nlohmann::json& json) {
  return json.is_structured() ? std::any_of(json.begin(), json.end(), containsFloat) : json.is_number_float();
}

template <class T>
T parseCbor(std::span<const Record> records, std::size_t index, const std::string& name) {
  try {
    const auto json = nlohmann::json::from_cbor(index < records.size() ? records[index].bytes : "");
    // The results contain only integers, and nlohmann::json would cast an out-of-range float to one.
    if (std::is_same_v<T, InputSearchResults> && containsFloat(json))
      throwDamagedShard(name);
    return json.get<T>();
  } catch (const nlohmann::json::exception&) {
    throwDamagedShard(name);
  }
}

std::string encodeLaunch(const CheckContext& context) {
  LaunchRequest request = context.space.getRequest();
  request.options = withDefaultPerformance(request.options);
  const Launch savedRun{context.space.getProgram(), request.kernel,
                        context.space.getRange(context.initialInput), request.storedArguments};
  const ResultOracle& oracle = context.oracle;
  return kFormat.encode(std::vector<Record>{
      {"run", encodeSavedRun(savedRun, request.units, {})},
      {"request",
       toCbor(StoredRequest{request.file, serializeOptions(request),
                            oracle.reference ? oracle.reference->request.kernel : "", oracle.tolerance})}});
}

std::unique_ptr<CheckContext> decodeLaunch(const std::string& bytes, const std::string& name,
                                           const std::function<void(LaunchRequest&)>& adjustRequest) {
  const std::vector<Record> records = kFormat.decode(bytes, name);
  const auto stored = parseCbor<StoredRequest>(records, 1, name);
  const LaunchRequest savedRun = decodeSavedRun(records[0].bytes, name);
  LaunchRequest request{
      .units = savedRun.units, .storedArguments = savedRun.storedArguments, .file = stored.file};
  setOptions(request, stored.options);
  adjustRequest(request);
  const Program program = compileRequest(request);
  ResultOracle oracle{.tolerance = stored.tolerance};
  if (!stored.reference.empty())
    oracle.reference = makeReference(request, program, stored.reference);
  return std::make_unique<CheckContext>(request, program, oracle, nullptr);
}

bool isInSpace(const InputSpace& space, const Input& input) {
  const auto hasValidPattern = [](const ArgumentValues& values) {
    return values.pattern <= Pattern::WideRandom;
  };
  return input.arguments.size() == space.getArguments().size() &&
         std::ranges::all_of(input.arguments, hasValidPattern) &&
         std::ranges::count(input.global, 0) + std::ranges::count(input.local, 0) == 0;
}

} // namespace

std::string encodeCheckShard(const CheckContext& context, std::optional<std::uint64_t> runCount, Shard shard,
                             const InputSearchResults& shardResults) {
  return encodeShardRecords(kFormat, encodeLaunch(context), runCount, shard, "",
                            {{"survey", toCbor(shardResults)}});
}

KernelSearch mergeCheckShards(std::span<const EncodedShard> shards,
                              const std::function<void(LaunchRequest&)>& adjustRequest) {
  const std::vector<std::vector<Record>> shardRecords = decodeShardRecords(kFormat, shards);
  KernelSearch merged{decodeLaunch(shardRecords[0][kShardLaunch].bytes, shards[0].name, adjustRequest)};
  const InputSpace& space = merged.context->space;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const auto shardResults = parseCbor<InputSearchResults>(shardRecords[i], kShardContents, shards[i].name);
    for (const auto& [cause, inputs] : shardResults.failingInputs)
      if (!std::ranges::all_of(inputs, [&](const Input& input) { return isInSpace(space, input); }))
        throwDamagedShard(shards[i].name);
    merged.results.add(space, shardResults);
  }
  return merged;
}

} // namespace clsim

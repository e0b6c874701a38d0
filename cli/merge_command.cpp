// `clsim merge`: combines the outputs of `explore --shard` or `check --shard` into one report.

#include "cli/search_output.hpp"
#include "simulator/io/files.hpp"

#include <nlohmann/json.hpp>

namespace clsim::cli {
namespace {

/// The output of one `--shard` command: one shard for `explore`, or one per kernel for `check`.
struct ShardFile {
  bool isFromCheck;
  std::vector<EncodedShard> shards;
};

ShardFile readShards(const std::string& path) {
  const auto keepShardKeys = [](int depth, Json::parse_event_t event, const Json& parsed) {
    return depth != 1 || event != Json::parse_event_t::key || parsed == "shard" || parsed == "shards";
  };
  const Json json = Json::parse(readTextFile(path, kMaxDataFileBytes), keepShardKeys, false);
  ShardFile file{json.contains("shards")};
  const Json encodedShards = !json.is_object()  ? Json()
                             : file.isFromCheck ? json["shards"]
                                                : Json::array({json.value("shard", Json())});
  if (encodedShards.empty() || !std::ranges::all_of(encodedShards, &Json::is_string))
    throw InputError(
        path + ": not the complete output of a finished 'clsim explore --shard' or 'clsim check --shard'");
  for (const Json& text : encodedShards)
    file.shards.push_back({path, text});
  return file;
}

class MergeCommand final : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.operands.add("SHARD", "", paths_,
                        "The output of each 'clsim explore --shard' or 'clsim check --shard'");
    launch_.declareOptions(syntax, {OptionTopic::Performance});
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    std::vector<ShardFile> files;
    std::ranges::transform(paths_, std::back_inserter(files), readShards);
    std::vector<std::vector<EncodedShard>> searches(files[0].shards.size());
    for (const ShardFile& file : files) {
      if (file.isFromCheck != files[0].isFromCheck || file.shards.size() != searches.size())
        throw InputError(paths_[0] + " and " + file.shards[0].name + " are shards of different searches");
      for (std::size_t i = 0; i < searches.size(); ++i)
        searches[i].push_back(file.shards[i]);
    }
    return files[0].isFromCheck ? mergeChecks(searches) : mergeExploration(searches[0]);
  }

private:
  CommandResult mergeChecks(std::span<const std::vector<EncodedShard>> shardsByKernel) {
    std::vector<KernelSearch> searches;
    for (const std::vector<EncodedShard>& shards : shardsByKernel) {
      searches.push_back(
          mergeCheckShards(shards, [this](LaunchRequest& request) { launch_.applyTo(request); }));
      searches.back().context->oracle.baseline = output_.getBaseline();
      validateCheckOutputs(output_, *searches.back().context);
    }
    return reportSearches(output_, searches, {}, {});
  }

  CommandResult mergeExploration(std::span<const EncodedShard> shards) {
    MergedShards merged = mergeShards(shards);
    merged.request.reportsStoredDefaults = true;
    launch_.applyTo(merged.request);
    const PreparedLaunch prepared = prepareAndValidate(merged.request);
    return reportExploration(
        output_, prepared,
        minimizeResults(ScheduleRunner(prepared.launch, merged.request.options), merged.results), {}, {});
  }

  std::vector<std::string> paths_;
};

const CommandRegistration<MergeCommand> kMerge("merge", "Merge the shards of one search into a report",
                                               "clsim merge part*.json");

} // namespace
} // namespace clsim::cli

// `clsim explore`: runs one launch under many schedules, or under each combination of `--vary` values.

#include "cli/search_flags.hpp"
#include "cli/search_output.hpp"
#include "cli/terminal.hpp"
#include "features/search/shard.hpp"

namespace clsim::cli {
namespace {

class ExploreCommand final : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    declareSearchLimits(syntax, limits_);
    syntax.add("vary", "OPTION=VALUES", varyArgs_, "Try each value of a launch option, and print a table");
    syntax.add("expect", "NAME=VALUES", expectArgs_, "With --vary, the expected values of a buffer");
    declareShardOption(syntax, shard_);
    launch_.declareOptions(syntax);
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    validateOptions();
    if (!varyArgs_.empty())
      return runVariants();
    PreparedLaunch prepared = prepareAndValidate(launch_.makeRequest());
    ProgressBar progressBar("schedules");
    limits_.control = progressBar.makeRunControl();
    inferBufferSizes(prepared, {limits_.control.interrupt});
    const RunOptions& options = prepared.request.options;
    if (!shard_) {
      Exploration exploration = explore(prepared.launch, options, limits_);
      progressBar.clear();
      return reportExploration(output_, prepared, std::move(exploration), limits_,
                               launch_.serializeSourceOption());
    }
    const SearchResults results = exploreSchedules(
        ScheduleRunner(prepared.launch, options, limits_.control.interrupt), limits_, *shard_);
    const Exploration exploration =
        minimizeResults(ScheduleRunner(prepared.launch, options), results, limits_);
    progressBar.clear();
    return reportExploration(output_, prepared, exploration, limits_, {},
                             encodeShard(prepared, limits_.maxRunCount, *shard_, results));
  }

private:
  void validateOptions() const {
    validateShardOptions(shard_, limits_, output_.writesFiles());
    if (shard_ && !varyArgs_.empty())
      throw InputError(
          "--shard cannot be combined with --vary; split the --vary values between the machines instead");
    if (!expectArgs_.empty() && varyArgs_.empty())
      throw InputError("--expect requires --vary");
    if (output_.writesFiles() && !varyArgs_.empty())
      throw InputError("--vary cannot write output files; replay a single launch with 'clsim run' instead");
  }

  CommandResult runVariants() {
    std::vector<Axis> axes;
    for (const std::string& text : varyArgs_)
      axes.push_back(withErrorContext("--vary", [&] { return parseAxis(text); }));
    ProgressBar progressBar("launches");
    limits_.control = progressBar.makeRunControl();
    const LaunchRequest request = launch_.makeRequest();
    const PortabilityTable table = exploreVariants(request, std::move(axes), expectArgs_, limits_);
    progressBar.clear();
    return reportPortabilityTable(output_, table, request.options);
  }

  SearchBudget limits_;
  std::vector<std::string> varyArgs_;
  std::vector<std::string> expectArgs_;
  std::optional<Shard> shard_;
};

const CommandRegistration<ExploreCommand>
    kExplore("explore", "Run many schedules, and show the distinct outcomes with a way to replay each",
             "clsim explore recur.cl --global 4 --local 1\n"
             "clsim explore sum.cl --global 64 --vary local=1,2,32,64 --vary warp=1,32,64\n"
             "clsim explore recur.cl --global 10 --local 1 --runs 100000 --shard 1/4 > part1.json");

} // namespace
} // namespace clsim::cli

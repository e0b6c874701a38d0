// `clsim check`: searches each kernel's sizes, arguments and schedules for a launch with a finding.

#include "cli/search_flags.hpp"
#include "cli/search_output.hpp"
#include "cli/terminal.hpp"

namespace clsim::cli {
namespace {

/// One kernel to search.
struct CheckTarget {
  LaunchRequest request;
  Program program;

  [[nodiscard]] const KernelSignature& getKernel() const { return program.getKernel(request.kernel); }
};

/// Removes from each target the parameter options that apply only to other targets. An option that applies to
/// no target is kept, so that it is rejected later.
void distributeOptions(std::vector<CheckTarget>& targets) {
  const auto filterByKernel = [&](auto member, auto appliesTo) {
    for (CheckTarget& target : targets)
      std::erase_if(target.request.*member, [&](const auto& item) {
        const auto appliesToTarget = [&](const CheckTarget& other) {
          return appliesTo(other.getKernel(), item);
        };
        return !appliesToTarget(target) && std::ranges::any_of(targets, appliesToTarget);
      });
  };
  const auto hasParameter = [](const KernelSignature& kernel, const std::string& name) {
    return std::ranges::count(kernel.parameters, name, &Parameter::name) > 0;
  };
  filterByKernel(&LaunchRequest::readOnly, hasParameter);
  filterByKernel(&LaunchRequest::writeOnly, hasParameter);
  filterByKernel(&LaunchRequest::values, [&](const KernelSignature& kernel, const auto& value) {
    return hasParameter(kernel, value.first);
  });
  filterByKernel(&LaunchRequest::requirements, [](const KernelSignature& kernel, const std::string& text) {
    try {
      const LaunchExpression parsed(text, kernel);
      return true;
    } catch (const InputError&) {
      return false;
    }
  });
}

class CheckCommand final : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    using enum OptionTopic;
    syntax.operands.add("FILE", "", files_, "OpenCL C source, or a saved run to start from");
    declareSearchLimits(syntax, limits_, "Stop after this many launches of each kernel");
    declareShardOption(syntax, shard_);
    oracle_.declareOptions(syntax);
    launch_.declareOptions(syntax, {Launch, Build, Arguments, Behavior, Performance});
    launch_.declareSourceOption(syntax);
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    validateShardOptions(shard_, limits_, output_.writesFiles());
    std::vector<KernelSearch> searches;
    for (const auto& [request, program] : findTargets()) {
      searches.push_back({std::make_unique<CheckContext>(
          request, program, oracle_.makeOracle(request, program, output_.getBaseline()),
          &installInterruptHandler())});
      validateCheckOutputs(output_, *searches.back().context);
    }
    if (limits_.seconds)
      *limits_.seconds /= static_cast<double>(searches.size());

    ProgressBar progressBar("launches");
    limits_.control = progressBar.makeRunControl();
    std::vector<std::string> shards;
    for (auto& [context, results] : searches) {
      results = searchInputs(*context, limits_, shard_.value_or(Shard{}));
      if (shard_)
        shards.push_back(encodeCheckShard(*context, limits_.maxRunCount, *shard_, results));
    }
    progressBar.clear();
    return reportSearches(output_, searches, limits_, launch_.serializeSourceOption(), shards);
  }

private:
  [[nodiscard]] std::vector<CheckTarget> findTargets() const {
    std::vector<CheckTarget> targets;
    std::optional<CheckTarget> lastTarget;
    for (const std::string& file : files_) {
      LaunchRequest request = openRequest(file);
      launch_.applyTo(request);
      lastTarget = {request, compileAndPrintLog(request)};
      for (const KernelSignature& kernel : lastTarget->program.getKernels())
        if (request.kernel.empty() ? kernel.name != oracle_.getReference() : kernel.name == request.kernel)
          targets.emplace_back(*lastTarget).request.kernel = kernel.name;
    }
    if (targets.empty()) // Looking up its kernel throws the error that explains why none matched.
      targets.push_back(lastTarget.value());
    distributeOptions(targets);
    return targets;
  }

  std::vector<std::string> files_;
  SearchBudget limits_;
  std::optional<Shard> shard_;
  OracleFlags oracle_;
};

const CommandRegistration<CheckCommand> kCheck(
    "check", "Search sizes, arguments and schedules for the smallest launch with a finding",
    "clsim check kernel.cl\n"
    "clsim check sum.cl --arg n=any:1:1000 --arg in=any:n --arg out=zeros:groups --require 'n <= global'\n"
    "clsim check sort.cl --kernel fast_sort --reference plain_sort --global 64 --arg keys=any:64");

} // namespace
} // namespace clsim::cli

// `clsim run` and `clsim replay`: run one launch under one schedule.

#include "cli/output_flags.hpp"
#include "cli/search_flags.hpp"
#include "cli/terminal.hpp"
#include "simulator/io/files.hpp"
#include "simulator/request/saved_run.hpp"

namespace clsim::cli {
namespace {

/// Base class of `run` and `replay`.
class SingleRunCommand : public ReportingCommand {
protected:
  void declareResultOptions(CommandSyntax& syntax) {
    oracle_.declareOptions(syntax);
    output_.declareOptions(syntax, true);
  }

  CommandResult runOnce(const LaunchRequest& request) {
    const PreparedLaunch prepared = prepareAndPrintLog(request);
    const RunOptions& options = request.options;
    ReportExtensions extensions{
        .oracle = oracle_.makeOracle(request, prepared.launch.program, output_.getBaseline())};
    if (prepared.request.dumpedBuffers)
      output_.setDefaultPrintedBuffers(*prepared.request.dumpedBuffers);
    output_.validate(prepared);

    ProgressBar progressBar("work-groups");
    const RunControl control = progressBar.makeRunControl();
    if (!output_.getOptions().coveragePath.empty())
      measureCoverage(prepared.launch, options, control, extensions.htmlOptions.coverage);
    const LaunchReport report =
        runAndReport(prepared, control, output_.needsInputs() || extensions.oracle.reference);
    CommandResult result = makeCommandResult(prepared, report);
    if (RunResult original = report.result; original.inputs) {
      runOracle(extensions.oracle, *original.inputs, options, control, original, result);
      result.witnesses[0].inferredSizes = original.inferredSizes;
    }
    output_.finalizeResult(result, options, {.control = control});
    progressBar.clear();
    std::ranges::copy(
        extensions.oracle.serializeOptions(),
        std::back_inserter(extensions.htmlOptions.extraArgs.emplace(launch_.serializeSourceOption())));
    extensions.launch = &report;
    return output_.writeOutputs(std::move(result), extensions);
  }

private:
  OracleFlags oracle_;
};

class RunCommand : public SingleRunCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    launch_.declareOptions(syntax);
    declareResultOptions(syntax);
  }

  CommandResult execute() override { return runOnce(launch_.makeRequest()); }
};

class ReplayCommand : public SingleRunCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.operands.add("FILE", "", path_, "A saved run, written by --save or --capture");
    launch_.declareOptions(syntax, {OptionTopic::Performance});
    launch_.declareSourceOption(syntax);
    declareResultOptions(syntax);
  }

  CommandResult execute() override {
    LaunchRequest request = decodeSavedRun(readFile(path_), path_);
    launch_.applyTo(request);
    request.reportsStoredDefaults = true;
    return runOnce(request);
  }

private:
  std::string path_;
};

const CommandRegistration<RunCommand>
    kRun("run", "Run one launch under one schedule, and show its buffers and findings", R"(
clsim run kernel.cl --global 10 --local 2
clsim run kernel.cl --global 64x64 --arg in=@in.npy --arg out=zeros:4096 --out out=out.npy
clsim run kernel.cl --global 256 --like nvidia --format json
clsim run kernel.cl --global 64 --schedule random --seed 7 --save bug.clrun)");

const CommandRegistration<ReplayCommand> kReplay("replay", "Repeat a saved run, bit for bit", R"(
clsim replay bug.clrun
clsim replay bug.clrun --print all --format json)");

} // namespace
} // namespace clsim::cli

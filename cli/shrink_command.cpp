// `clsim shrink`: minimizes a launch while preserving one of its findings.

#include "cli/output_flags.hpp"
#include "cli/terminal.hpp"
#include "features/shrinking/shrink_launch.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/triage/rerun.hpp"

#include <fmt/core.h>

namespace clsim::cli {
namespace {

class ShrinkCommand final : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.add("fingerprint", "HEX", fingerprint_, "The finding to preserve (default: the first)");
    launch_.declareOptions(syntax);
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    PreparedLaunch prepared = prepareAndValidate(launch_.makeRequest());
    ProgressBar progressBar("runs");
    const RunControl control = progressBar.makeRunControl();
    inferBufferSizes(prepared, {control.interrupt});
    const RunOptions& options = prepared.request.options;
    const RunResult originalResult =
        runAndRollBack(prepared.launch, options, {.control = {control.interrupt}});
    if (originalResult.status == RunStatus::Interrupted)
      throw Error(GapKind::Interrupted, "interrupted before the first run of the launch completed");

    // The shrunk launch is self-contained, like a saved run: no command-line options describe its arguments.
    PreparedLaunch shrunk{prepared.request, shrinkLaunch(prepared.launch, options, originalResult,
                                                         selectFinding(originalResult.findings), control)};
    shrunk.request.units = makeSelfContained(shrunk.request.units, shrunk.launch.program.getSources());
    PreparedLaunch copy = shrunk;
    copy.launch = shrunk.launch.clone();
    const LaunchReport report = runAndReport(copy, {}, true);
    CommandResult result = makeCommandResult(shrunk, report);
    result.isQuery = true;
    output_.finalizeResult(result, options, {}, !wasInterrupted());
    progressBar.clear();
    const std::string summary =
        fmt::format("from {}\nto {}{}\n", describeSize(prepared.launch), describeSize(shrunk.launch),
                    wasInterrupted() ? ", when it was interrupted" : "");
    return output_.writeOutputs(std::move(result),
                                {.launch = &report,
                                 .textBefore = summary,
                                 .htmlOptions = {.conclusion = summary, .extraArgs = std::nullopt}});
  }

private:
  [[nodiscard]] const Finding& selectFinding(const std::vector<Finding>& findings) const {
    if (findings.empty())
      throw InputError("the launch has no findings, so there is nothing to shrink");
    for (const Finding& finding : findings)
      if (fingerprint_.empty() || finding.fingerprint() == toLowerCase(fingerprint_))
        return finding;
    std::vector<std::string> choices;
    for (const Finding& finding : findings)
      choices.push_back(fmt::format("{} ({} on line {})", finding.fingerprint(),
                                    getKindInfo(finding.kind).name, finding.locations.at(0).line));
    throw InputError(fmt::format("no finding has the fingerprint {}; the launch has {}", quote(fingerprint_),
                                 formatList(choices)));
  }

  std::string fingerprint_;
};

const CommandRegistration<ShrinkCommand>
    kShrink("shrink", "Find the smallest launch that reproduces a finding",
            "clsim shrink launches/scan-7.clrun --save small.clrun\n"
            "clsim shrink scan.cl --global 65536 --local 256 --emit-test scan.toml");

} // namespace
} // namespace clsim::cli

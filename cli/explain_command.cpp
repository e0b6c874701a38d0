// `clsim explain`: searches for a launch and schedule that reproduce values observed on a device.

#include "cli/output_flags.hpp"
#include "cli/search_flags.hpp"
#include "cli/terminal.hpp"
#include "features/search/render.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <nlohmann/json.hpp>

namespace clsim::cli {
namespace {

void addExplanationKeys(Json& json, const Explanation& explanation) {
  json["found"] = explanation.found;
  json["replay"] = explanation.replay;
  json["story"] = explanation.summary;
  json["garbage"] = explanation.uninitializedCount;
  json["wrong"] = explanation.mismatchCount;
  json["runs"] = explanation.runCount;
}

class ExplainCommand final : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.add("saw", "NAME=VALUES", observedArgs_,
               "A buffer's values as observed on the device, or @FILE; '*' matches any value, '?' an "
               "uninitialized one");
    declareSearchLimits(syntax, options_.limits);
    launch_.declareOptions(syntax);
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    if (observedArgs_.empty())
      throw InputError("--saw NAME=VALUES is required: it specifies the values observed on the device");
    const PreparedLaunch prepared = prepareAndValidate(launch_.makeRequest());
    const std::vector<BufferView> buffers = makeReport(prepared, prepared.launch, {}).buffers;
    std::vector<ObservedBuffer> observed;
    for (const std::string& text : observedArgs_)
      observed.push_back(withErrorContext("--saw", [&] { return parseObservedBuffer(text, buffers); }));

    ProgressBar progressBar("runs");
    options_.limits.control = progressBar.makeRunControl();
    options_.searchContraction = !launch_.hasOption("fp-contract");
    const Explanation explanation = explain(prepared, observed, options_);
    CommandResult result = makeCommandResult(explanation.prepared, explanation.report);
    result.witnesses[0].inputs = explanation.prepared;
    result.isQuery = true;
    result.failure = explanation.found || result.status == RunStatus::Interrupted ? "" : "not explained";
    output_.finalizeResult(result, explanation.prepared.request.options, options_.limits);
    progressBar.clear();
    return output_.writeOutputs(std::move(result),
                                {.launch = &explanation.report,
                                 .textBefore = renderExplanation(explanation),
                                 .addKeys = [&](Json& json) { addExplanationKeys(json, explanation); },
                                 .htmlOptions = {.conclusion = renderExplanation(explanation),
                                                 .extraArgs = launch_.serializeSourceOption()}});
  }

private:
  std::vector<std::string> observedArgs_;
  ExplainOptions options_;
};

const CommandRegistration<ExplainCommand>
    kExplain("explain",
             "Find the simplest launch and schedule that reproduce the values observed on a device",
             "clsim explain recur.cl --global 10 --saw total=0,1,5,3,4,18,13,7,8,0");

} // namespace
} // namespace clsim::cli

// `clsim diff`: compares a simulated launch with a real device's results, live or recorded.

#include "cli/output_flags.hpp"
#include "cli/search_flags.hpp"
#include "cli/terminal.hpp"
#include "features/gpu-diff/render.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <cmath>

namespace clsim::cli {
namespace {

double parseRealInRange(const std::string& text, double minValue, double maxValue,
                        const std::string& expected) {
  const double value = parseReal(text);
  if (std::isnan(value) || value < minValue || value > maxValue)
    throw InputError(quote(text) + " is not " + expected);
  return value;
}

class DiffCommand : public ReportingCommand {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.add("device", "PART-OF-NAME", deviceName_, "The device or its platform; by default the first GPU");
    const auto setRepeatCount = [this](const std::string& text) {
      options_.device.repeatCount = parseCount(text, 1, 100'000);
    };
    syntax.add("repeat", "N", setRepeatCount,
               "Launch N times, to detect nondeterministic results on the device");
    const auto setTimeout = [this](const std::string& text) {
      const double seconds = parseRealInRange(text, 0.001, 86'400, "a time from 0.001 to 86400 seconds");
      options_.device.timeout = std::chrono::milliseconds(std::llround(seconds * 1000));
    };
    syntax.add("timeout", "SECONDS", setTimeout, "Timeout of each launch on the device (default: 30)");
    syntax.addSwitch("force", options_.force,
                     "Run the kernel even if it could hang the device or corrupt its memory");
    const auto setUlps = [this](const std::string& text) { options_.tolerance.ulps = parseCount(text); };
    syntax.add("ulp", "N", setUlps,
               "Floats match within N ULP; replaces the default tolerances, but not --abs");
    const auto setAbsolute = [this](const std::string& text) {
      options_.tolerance.absolute = parseRealInRange(text, 0, HUGE_VAL, "a non-negative number");
    };
    syntax.add("abs", "X", setAbsolute, "Floats match within an absolute difference of X");
    declareSearchLimits(syntax, options_.explain.limits);
    syntax.addOutput("record", recordPath_, "Save the device's outputs to this file", ".clrec");
    syntax.add("against", "FILE", againstPath_, "Compare with a recording instead of a device");
    launch_.declareOptions(syntax);
    output_.declareOptions(syntax);
  }

  CommandResult execute() override {
    if (!againstPath_.empty() &&
        (!deviceName_.empty() || !recordPath_.empty() || options_.device.repeatCount > 1))
      throw InputError(
          "--against uses no device, so it cannot be combined with --device, --record or --repeat");
    PreparedLaunch prepared = prepareAndPrintLog(launch_.makeRequest());
    const std::string recording = againstPath_.empty() ? "" : readFile(againstPath_);
    output_.validate(prepared);
    options_.explain.searchContraction = !launch_.hasOption("fp-contract");

    ProgressBar progressBar("runs");
    options_.explain.limits.control = progressBar.makeRunControl();
    bool isComparisonPrinted = false;
    bool isRecorded = false;
    const auto saveRecording = [&](const CrossCheck& check) {
      if (!recordPath_.empty() && !std::exchange(isRecorded, true))
        writeFile(recordPath_, encodeRecording(check.recording));
    };
    options_.beforeSearch = [&](const CrossCheck& partial) {
      progressBar.clear();
      saveRecording(partial);
      isComparisonPrinted = output_.getOptions().format == ReportFormat::Text;
      if (isComparisonPrinted)
        print(renderComparison(partial) + "\n");
      progressBar.update(0, 0);
    };
    CrossCheck check =
        againstPath_.empty()
            ? runCrossCheck(std::move(prepared), selectDevice(listDevices(), deviceName_), options_)
            : runCrossCheck(std::move(prepared), decodeRecording(recording, againstPath_), againstPath_,
                            options_);
    CommandResult result = check.toResult();
    output_.finalizeResult(result, check.inputs.request.options, options_.explain.limits);
    check.report.result.findings = result.findings;
    progressBar.clear();
    if (check.verdict != DeviceVerdict::NotSent)
      saveRecording(check);
    else if (!recordPath_.empty())
      printError("clsim: warning: --record wrote no file, because the kernel was not run on the device\n");
    HtmlReportOptions htmlOptions{.conclusion = renderVerdict(check) + renderComparison(check),
                                  .extraArgs = launch_.serializeSourceOption()};
    for (const BufferComparison& buffer : check.comparison.buffers)
      htmlOptions.deviceBuffers.push_back({buffer.device, buffer.mismatchIndices});
    return output_.writeOutputs(std::move(result),
                                {.launch = &check.report,
                                 .textBefore = isComparisonPrinted ? "" : renderComparison(check),
                                 .textAfter = renderVerdict(check),
                                 .addKeys = [&](Json& json) { addToJson(json, check); },
                                 .htmlOptions = htmlOptions});
  }

private:
  CrossCheckOptions options_;
  std::string deviceName_;
  std::string recordPath_;
  std::string againstPath_;
};

const CommandRegistration<DiffCommand>
    kDiff("diff", "Run a launch here and on a real device, and compare",
          "clsim diff scan.cl --global 256 --local 64 --repeat 10\n"
          "clsim diff scan.cl --global 256 --local 64 --record scan.clrec\n"
          "clsim diff scan.cl --global 256 --local 64 --against scan.clrec");

} // namespace
} // namespace clsim::cli

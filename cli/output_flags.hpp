#pragma once

// The output that all reporting commands share: the text, JSON or SARIF report, and the output files.

#include "cli/launch_flags.hpp"
#include "features/html/command_reports.hpp"
#include "simulator/report/json.hpp"
#include "simulator/report/text.hpp"
#include "simulator/verdict/finalize.hpp"

namespace clsim::cli {

/// Command-specific additions to the report.
struct ReportExtensions {
  /// The run of the result's only witness. Null for a search, whose output files then describe the launch of
  /// its first finding.
  const LaunchReport* launch = nullptr;
  std::string textBefore;
  std::string textAfter;
  /// Adds the command's own keys to the JSON report.
  std::function<void(Json&)> addKeys;
  HtmlReportOptions htmlOptions;
  std::function<void(HtmlReport&)> extendHtmlReport;
  ResultOracle oracle; ///< Used by `--emit-test`.
};

/// The options that control the report's format and the output files.
class OutputFlags {
public:
  /// Declares the output options. Call this after declaring the command's other options. `isSingleRun` adds
  /// `--stats` and `--coverage`.
  void declareOptions(CommandSyntax& syntax, bool isSingleRun = false);
  [[nodiscard]] const ReportOptions& getOptions() const { return options_; }
  [[nodiscard]] const Baseline* getBaseline() const {
    return options_.baseline ? &*options_.baseline : nullptr;
  }
  /// Whether the text report is needed: in text format, or under `--with-text`.
  [[nodiscard]] bool needsText() const { return options_.format == ReportFormat::Text || withText_; }
  [[nodiscard]] TextStyle getTextStyle() const;

  /// Throws InputError for a name that is not in `buffers` or a file that cannot be written. Call this before
  /// running the launch.
  void validate(std::span<const BufferView> buffers) const;
  void validate(const PreparedLaunch& prepared) const {
    validate(makeReport(prepared, prepared.launch, {}).buffers);
  }
  /// Whether any output needs the inputs of a launch.
  [[nodiscard]] bool needsInputs() const {
    return !savePath_.empty() || !emitTestPath_.empty() || !options_.htmlPath.empty() || printsStatistics_;
  }
  [[nodiscard]] bool writesFiles() const { return needsInputs() || !bufferOutputs_.empty(); }

  /// Sets the buffers that the text report shows if `--print` is not provided.
  void setDefaultPrintedBuffers(std::span<const std::string> names);
  /// Whether the text report may truncate long buffers, which it does unless `--print` is provided.
  [[nodiscard]] bool truncatesBuffers() const { return printedBuffers_.empty(); }
  /// Returns the buffers that `--print` selects, or by default those that the kernel wrote.
  [[nodiscard]] std::vector<BufferView> selectTextBuffers(std::vector<BufferView> buffers) const;
  /// Returns the JSON of the buffers that `--print` selects. With `--arrays`, it also writes their .npy
  /// files.
  [[nodiscard]] Json serializeBuffers(std::vector<BufferView> buffers) const;

  /// Calls finalizeFindings() on `result`, with the baseline and the suppressions of `options`. Triage times
  /// out according to `limits`, unless `--patch` is provided.
  void finalizeResult(CommandResult& result, const RunOptions& options, const SearchBudget& limits,
                      bool shouldTriage = true) const;
  /// Writes the files, unless the run was interrupted, and prints the report. Returns `result`, with a gap
  /// for each file that could not be written.
  [[nodiscard]] CommandResult writeOutputs(CommandResult result, ReportExtensions extensions) const;

private:
  [[nodiscard]] std::vector<BufferView> selectBuffers(std::vector<BufferView> buffers) const;
  void writeLaunchFiles(const CommandResult& result, const ReportExtensions& extensions) const;
  void addStatistics(const CommandResult& result, ReportExtensions& extensions) const;
  [[nodiscard]] std::string renderAsText(const CommandResult& result,
                                         const ReportExtensions& extensions) const;
  [[nodiscard]] std::string renderAsJson(const CommandResult& result,
                                         const ReportExtensions& extensions) const;

  const OutputFiles* outputFiles_ = nullptr;
  ReportOptions options_;
  std::string printedBuffers_;
  std::string arrayDirectory_;
  bool withText_ = false;
  std::vector<std::pair<std::string, std::string>> bufferOutputs_; ///< (buffer name, path) for each `--out`.
  std::string savePath_;
  std::string emitTestPath_;
  bool printsStatistics_ = false;
};

/// Base class of the commands that take launch options and print a report.
class ReportingCommand : public Command {
protected:
  /// Compiles and prepares `request`, and validates the output options against its buffers.
  [[nodiscard]] PreparedLaunch prepareAndValidate(const LaunchRequest& request) const {
    PreparedLaunch prepared = prepareAndPrintLog(request);
    output_.validate(prepared);
    return prepared;
  }

  LaunchFlags launch_;
  OutputFlags output_;
};

} // namespace clsim::cli

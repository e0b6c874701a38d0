#include "cli/output_flags.hpp"

#include "cli/terminal.hpp"
#include "features/kernel-tests/emit_test.hpp"
#include "features/search/cancellation_timer.hpp"
#include "features/stats/render.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/io/npy.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/sarif.hpp"
#include "simulator/request/saved_run.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

namespace clsim::cli {
namespace {

/// Writes `buffer` as a .npy file and returns its path. The name is a content hash, so search outcomes with
/// equal buffers share a file.
std::string writeArray(const std::string& directory, const BufferView& buffer) {
  const std::string bytes = encodeNpy(buffer);
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  const std::string path = joinPath(directory, fmt::format("{:016x}{:016x}.npy", hash.high64, hash.low64));
  writeFile(path, bytes);
  return path;
}

/// Returns one byte per scalar of `buffer`: 1 if the value came from uninitialized memory.
BufferView makePoisonMask(const BufferView& buffer) {
  std::vector<std::byte> flags(buffer.size());
  for (std::uint64_t i = 0; i < flags.size(); ++i)
    flags[i] = static_cast<std::byte>(buffer[i].poison);
  return BufferView::fromBytes(buffer.name, makeScalarType(Scalar::UChar), std::move(flags));
}

/// Like toJson(), but writes the values to .npy files in `directory` and puts their paths in the JSON. Throws
/// InputError if a write fails.
Json writeArrays(const std::string& directory, std::span<const BufferView> buffers) {
  std::vector<BufferView> metadata(buffers.begin(), buffers.end());
  for (BufferView& buffer : metadata)
    buffer.bytes = {};
  Json json = toJson(std::span<const BufferView>(metadata));
  for (const BufferView& buffer : buffers) {
    Json& entry = json[buffer.name];
    entry.erase("values");
    entry["file"] = writeArray(directory, buffer);
    if (buffer.anyPoison && buffer.anyPoison(0, buffer.bytes.size()))
      entry["unpredictable"] = writeArray(directory, makePoisonMask(buffer));
  }
  return json;
}

} // namespace

void OutputFlags::declareOptions(CommandSyntax& syntax, bool isSingleRun) {
  outputFiles_ = &syntax.outputs;
  syntax.format = &options_.format;
  syntax.topic = OptionTopic::Output;
  options_.addOptions(syntax);
  syntax.add("print", "NAMES", printedBuffers_, "Buffers to show in full: names, all or none");
  syntax.add("arrays", "DIR", arrayDirectory_,
             "In JSON, replace each buffer's values by the path of a .npy file written to DIR");
  syntax.addSwitch("with-text", withText_, "In JSON, add the text of the report and of each finding");
  const auto addBufferOutput = [this, &syntax](const std::string& text) {
    const std::size_t equalsIndex = text.find('=');
    if (equalsIndex == std::string::npos || equalsIndex + 1 == text.size())
      throw InputError(quote(text) + " is not NAME=FILE");
    bufferOutputs_.emplace_back(text.substr(0, equalsIndex), text.substr(equalsIndex + 1));
    syntax.outputs.add("--out " + text, bufferOutputs_.back().second, ".npy .csv .tsv .txt .png");
  };
  syntax.add("out", "NAME=FILE", addBufferOutput, "Write a buffer as .npy, .csv, .txt, .png or raw bytes",
             Arity::Repeated);
  syntax.addOutput("save", savePath_, "Save the run, with its source and inputs, for replay",
                   kSavedRunExtension);
  syntax.addOutput("emit-test", emitTestPath_, "Write the launch and its result as a test file", ".toml");
  if (!isSingleRun)
    return;
  syntax.addSwitch("stats", printsStatistics_,
                   "Count operations, divergence, bank conflicts and transactions by line");
  options_.addCoverageOption(syntax);
}

void OutputFlags::validate(std::span<const BufferView> buffers) const {
  if (printsStatistics_ && options_.format == ReportFormat::Sarif)
    throw InputError("--stats is not supported with --format sarif; use --format text or json");
  if ((withText_ || !arrayDirectory_.empty()) && options_.format != ReportFormat::Json)
    throw InputError(fmt::format("{} needs --format json", withText_ ? "--with-text" : "--arrays"));
  if (!arrayDirectory_.empty())
    withErrorContext("--arrays", [&] { createDirectories(arrayDirectory_); });
  withErrorContext("--print", [&] { return selectBuffers({buffers.begin(), buffers.end()}); });
  for (const auto& [name, path] : bufferOutputs_)
    withErrorContext("--out", [&] {
      if (!buffers[getBufferIndex(buffers, name)].image && getExtension(path) == ".png")
        throw InputError(fmt::format("'{}' is not an image, so it cannot be a PNG: use .npy or .csv", name));
    });
  outputFiles_->check();
}

TextStyle OutputFlags::getTextStyle() const {
  return withText_ ? TextStyle{} : getStdoutStyle();
}

void OutputFlags::setDefaultPrintedBuffers(std::span<const std::string> names) {
  if (printedBuffers_.empty() && options_.format == ReportFormat::Text)
    printedBuffers_ = join(names, ",");
}

std::vector<BufferView> OutputFlags::selectBuffers(std::vector<BufferView> buffers) const {
  if (printedBuffers_.empty() || printedBuffers_ == "all")
    return buffers;
  std::vector<BufferView> selected;
  if (printedBuffers_ != "none")
    for (const std::string_view name : split(printedBuffers_, ","))
      selected.push_back(buffers[getBufferIndex(buffers, name)]);
  return selected;
}

std::vector<BufferView> OutputFlags::selectTextBuffers(std::vector<BufferView> buffers) const {
  if (printedBuffers_.empty())
    std::erase_if(buffers, [](const BufferView& buffer) { return !buffer.written; });
  return selectBuffers(std::move(buffers));
}

Json OutputFlags::serializeBuffers(std::vector<BufferView> buffers) const {
  const std::vector<BufferView> selected = selectBuffers(std::move(buffers));
  return arrayDirectory_.empty() ? toJson(std::span(selected)) : writeArrays(arrayDirectory_, selected);
}

void OutputFlags::finalizeResult(CommandResult& result, const RunOptions& options, const SearchBudget& limits,
                                 bool shouldTriage) const {
  const bool writesPatch = !options_.patchPath.empty();
  const CancellationTimer timer(limits.control.interrupt,
                                writesPatch ? std::nullopt : getPostProcessingTimeout(limits.seconds));
  const auto getLevel = [&](const Finding&) {
    return shouldTriage && result.status != RunStatus::Interrupted ? TriageLevel::EffectAndFixIt
                                                                   : TriageLevel::None;
  };
  finalizeFindings(result, {{{timer.getFlag()}, getLevel, writesPatch}, options.suppressions, getBaseline()});
}

void OutputFlags::writeLaunchFiles(const CommandResult& result, const ReportExtensions& extensions) const {
  const std::vector<Finding> findings = result.getAllFindings();
  if (result.witnesses.empty())
    return printError("clsim: no launch was written, because there are no findings\n");
  const Witness& witness = result.witnesses[findings.empty() ? 0 : findings[0].witnessIndex];
  LaunchReport report;
  if (extensions.launch != nullptr) {
    report = *extensions.launch;
    report.result.findings = findings;
  } else {
    const PreparedLaunch& inputs = witness.inputs.value();
    const Launch clone = inputs.launch.clone();
    report = makeReport(inputs, clone, run(clone, inputs.request.options));
    CommandResult comparison;
    runOracle(extensions.oracle, inputs.launch, inputs.request.options, {}, report.result, comparison);
    std::ranges::move(comparison.findings, std::back_inserter(report.result.findings));
  }
  if (const std::optional<PreparedLaunch>& inputs = witness.inputs; !savePath_.empty())
    writeFile(savePath_,
              encodeSavedRun(inputs.value().launch, inputs->request.getBuildRequests(),
                             inputs->request.options, {getShowAsValues(*inputs), report.defaults}));
  if (!emitTestPath_.empty())
    emitTest(emitTestPath_, witness.inputs.value(), report, extensions.oracle);
  for (const auto& [name, path] : bufferOutputs_)
    writeFile(path, encodeArrayFile(path, report.buffers[getBufferIndex(report.buffers, name)]));
}

void OutputFlags::addStatistics(const CommandResult& result, ReportExtensions& extensions) const {
  const PreparedLaunch& inputs = result.witnesses[0].inputs.value();
  ProgressBar progressBar("work-groups");
  const Statistics statistics =
      measureStatistics(inputs.launch, inputs.request.options, progressBar.makeRunControl());
  extensions.textAfter += renderStatistics(statistics, result.sources);
  extensions.addKeys = [statistics](Json& json) { addToJson(json, statistics); };
}

std::string OutputFlags::renderAsText(const CommandResult& result, const ReportExtensions& extensions) const {
  std::string launchText;
  if (extensions.launch != nullptr) {
    LaunchReport displayed = *extensions.launch;
    displayed.buffers = selectTextBuffers(std::move(displayed.buffers));
    launchText = renderLaunch(displayed, truncatesBuffers(), getTextStyle());
  }
  return joinSections(
      {extensions.textBefore, launchText, renderText(result, getTextStyle()), extensions.textAfter});
}

std::string OutputFlags::renderAsJson(const CommandResult& result, const ReportExtensions& extensions) const {
  Json json = toJson(result, withText_);
  if (extensions.launch != nullptr)
    addLaunchKeys(json, *extensions.launch, serializeBuffers(extensions.launch->buffers));
  if (extensions.addKeys)
    extensions.addKeys(json);
  if (withText_)
    json["text"] = renderAsText(result, extensions);
  return renderJson(json);
}

CommandResult OutputFlags::writeOutputs(CommandResult result, ReportExtensions extensions) const {
  // Write the files before printing, since a closed stdout pipe terminates the program.
  const std::size_t gapCount = result.gaps.size();
  std::vector<std::string> notes;
  if (result.status != RunStatus::Interrupted && tryOutput(result, [&] { outputFiles_->check(); })) {
    if (!savePath_.empty() || !emitTestPath_.empty() || !bufferOutputs_.empty())
      tryOutput(result, [&] { writeLaunchFiles(result, extensions); });
    notes = options_.writeFiles(result, extensions.htmlOptions.coverage, [&] {
      HtmlReport htmlReport = makeHtmlReport(result, extensions.htmlOptions);
      if (extensions.extendHtmlReport)
        extensions.extendHtmlReport(htmlReport);
      return renderHtml(htmlReport);
    });
    if (printsStatistics_)
      addStatistics(result, extensions);
  }
  print(options_.format == ReportFormat::Text   ? renderAsText(result, extensions)
        : options_.format == ReportFormat::Json ? renderAsJson(result, extensions)
                                                : renderSarif(result));
  for (const std::string& note : notes)
    printError("clsim: " + escapeControlCharacters(note) + "\n");
  for (const Gap& gap : std::span(result.gaps).subspan(gapCount))
    printErrorMessage(gap.message);
  return result;
}

} // namespace clsim::cli

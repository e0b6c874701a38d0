#include "simulator/verdict/report_options.hpp"

#include "simulator/fixits/patch.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <filesystem>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Whether `result` may be written to the baseline at `path`. An incomplete run may lack findings, so it
/// never replaces a baseline. It may still create one if its only gaps are an unfinished launch or a failed
/// host program.
bool mayWriteBaseline(const CommandResult& result, const std::string& path, bool keepsEntries) {
  std::error_code error;
  const bool replacesEntries = !keepsEntries && std::filesystem::file_size(path, error) != 0 && !error;
  return std::ranges::none_of(result.gaps, [&](const Gap& gap) {
    return gap.losesVerdict() && (replacesEntries || (gap.kind != GapKind::UnfinishedLaunch &&
                                                      gap.kind != GapKind::ProgramFailure));
  });
}

} // namespace

void ReportOptions::addOptions(OptionTable& table) {
  static constexpr std::string_view kFormats = "text|json|sarif";
  table.add(
      "format", kFormats,
      [this](const std::string& name) { format = static_cast<ReportFormat>(parseChoice(name, kFormats)); },
      "The format of the report (default: text)");
  table.addOutput("html", htmlPath, "Write a page that shows the findings, with source, timeline and memory");
  table.addOutput("patch", patchPath, "Write the verified fixes as a unified diff, for 'git apply'");
  table.add(
      "baseline", "FILE",
      [this, &table](const std::string& path) {
        baseline = Baseline::read(table.resolvePath ? table.resolvePath(path) : path);
      },
      "Report only the findings that are not in this file");
  table.addOutput("write-baseline", baselinePath, "Write the findings to a file for --baseline");
}

void ReportOptions::addCoverageOption(OptionTable& table) {
  table.addOutput("coverage", coveragePath, "Write the lines and branches that were reached, for lcov");
}

std::vector<std::string> ReportOptions::writeFiles(CommandResult& result, const Coverage& coverage,
                                                   const std::function<std::string()>& renderHtml) const {
  std::vector<std::string> notes;
  const auto write = [&](const std::string& path, const std::function<std::string()>& render) {
    return !path.empty() && result.status != RunStatus::Interrupted &&
           tryOutput(result, [&] { writeFile(path, render()); });
  };
  const std::vector<Finding> findings = result.getAllFindings();
  if (write(patchPath, [&] { return renderPatch(findings, result.sources); }))
    notes.push_back(describePatch(findings, patchPath));
  write(coveragePath, [&] { return coverage.toLcov(); });
  write(htmlPath, renderHtml);
  if (baselinePath.empty())
    return notes;
  if (!mayWriteBaseline(result, baselinePath, addsToBaseline)) {
    notes.push_back(
        fmt::format("'{}' is left as it was, since the findings may be incomplete", baselinePath));
    return notes;
  }
  Baseline entries;
  for (const Finding& finding : findings)
    entries.add(finding);
  if (!addsToBaseline)
    write(baselinePath, [&] { return entries.toText(); });
  else
    tryOutput(result, [&] {
      updateFile(baselinePath, [&](bool hasContents) {
        entries.add(hasContents ? Baseline::read(baselinePath) : Baseline());
        return entries.toText();
      });
    });
  return notes;
}

bool tryOutput(CommandResult& result, const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    result.addGap(error.toGap().kind == GapKind::InvalidInput ? GapKind::OutputError : error.toGap().kind,
                  error.what());
    return false;
  }
}

} // namespace clsim

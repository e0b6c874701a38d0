#pragma once

// Parses the options that select a report's format and files, and writes those files.

#include "simulator/coverage.hpp"
#include "simulator/parsing/option_table.hpp"
#include "simulator/verdict/command_result.hpp"

namespace clsim {

enum class ReportFormat : std::uint8_t { Text, Json, Sarif };

/// The output options that `exec` shares with the commands that run launches themselves.
struct ReportOptions {
  ReportFormat format = ReportFormat::Text;
  std::optional<Baseline> baseline;
  std::string baselinePath; ///< An output, as are the other paths.
  std::string patchPath;
  std::string htmlPath;
  std::string coveragePath;
  bool addsToBaseline = false; ///< Whether other processes share `baselinePath`, so its entries are kept.

  void addOptions(OptionTable& table);
  void addCoverageOption(OptionTable& table);

  /// Writes the files, unless `result` was interrupted. A failure becomes a gap. Returns notes for the user.
  std::vector<std::string> writeFiles(CommandResult& result, const Coverage& coverage,
                                      const std::function<std::string()>& renderHtml) const;
};

/// Calls `write`, and returns false if it throws an Error, which becomes a gap of `result`.
bool tryOutput(CommandResult& result, const std::function<void()>& write);

} // namespace clsim

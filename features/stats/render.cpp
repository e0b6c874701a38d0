#include "features/stats/render.hpp"

#include "core/text.hpp"
#include "simulator/report/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace clsim {
namespace {

using Row = std::array<std::string, 5>;

std::string describeBranches(const LineStatistics& line) {
  return line.branchCount == 0 ? "" : fmt::format("{} of {}", line.divergentBranchCount, line.branchCount);
}

std::string describeConflicts(const LineStatistics& line) {
  if (line.bankConflictCount == 0)
    return line.localRequestCount == 0 ? "" : "none";
  return fmt::format("{} ({}-way)", line.bankConflictCount, line.maxConflictWays);
}

std::string describeTransactions(const LineStatistics& line) {
  if (line.globalRequestCount == 0)
    return {};
  const auto averagePerRequest = [&](std::uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(line.globalRequestCount);
  };
  if (line.transactionCount == line.minTransactionCount)
    return fmt::format("{:.1f}", averagePerRequest(line.transactionCount));
  return fmt::format("{:.1f} (best {:.1f})", averagePerRequest(line.transactionCount),
                     averagePerRequest(line.minTransactionCount));
}

} // namespace

std::string renderStatistics(const Statistics& statistics, const SourceFiles& sources) {
  std::vector<Row> rows = {{"", "", "divergent", "local bank", "global transactions"},
                           {"line", "operations", "branches", "conflicts", "per warp access"}};
  for (const LineStatistics& line : statistics.lines)
    rows.push_back({std::to_string(line.line),
                    line.operationCount == 0 ? "" : std::to_string(line.operationCount),
                    describeBranches(line), describeConflicts(line), describeTransactions(line)});
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows)
    std::ranges::transform(row, widths, widths.begin(), [](const std::string& cell, std::size_t width) {
      return std::max(width, cell.size());
    });
  const auto formatRow = [&](const Row& row, std::string_view source) {
    std::string text;
    for (std::size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:>{}}  ", row[column], widths[column]);
    text += source;
    return text.erase(text.find_last_not_of(' ') + 1) + "\n";
  };

  std::string text = fmt::format("statistics for warps of {}:\n", statistics.warpSize) +
                     formatRow(rows[0], "") + formatRow(rows[1], "");
  std::vector<std::string_view> sourceLines;
  for (std::size_t index = 0; index < statistics.lines.size(); ++index) {
    const LineStatistics& line = statistics.lines[index];
    if (index == 0 || line.file != statistics.lines[index - 1].file) {
      const auto source = sources.find(line.file);
      sourceLines = splitLines(source == sources.end() ? std::string_view() : source->second);
      text += sources.size() > 1 ? line.file + ":\n" : "";
    }
    text += formatRow(rows[index + 2],
                      line.line - 1 < sourceLines.size() ? trim(sourceLines[line.line - 1]) : "");
  }
  if (statistics.isInterrupted)
    text += "note: the counting was interrupted, so these count only what ran\n";
  else if (!statistics.isComplete)
    text += "note: the launch does not finish in lock-step, so these count only what ran\n";
  return escapeControlCharacters(text);
}

void addToJson(Json& report, const Statistics& statistics) {
  Json lines = Json::array();
  for (const LineStatistics& line : statistics.lines)
    lines.push_back({{"file", line.file},
                     {"line", line.line},
                     {"operations", line.operationCount},
                     {"branches", line.branchCount},
                     {"divergent_branches", line.divergentBranchCount},
                     {"local_requests", line.localRequestCount},
                     {"bank_conflicts", line.bankConflictCount},
                     {"worst_ways", line.maxConflictWays},
                     {"global_requests", line.globalRequestCount},
                     {"transactions", line.transactionCount},
                     {"fewest_transactions", line.minTransactionCount}});
  report["stats"] = {{"warp", statistics.warpSize}, {"complete", statistics.isComplete}, {"lines", lines}};
}

} // namespace clsim

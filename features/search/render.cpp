#include "features/search/render.hpp"

#include "core/format.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/text.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxListedOutcomes = 6;
constexpr std::size_t kMaxListedElements = 10;
constexpr std::size_t kMaxListedValues = 8;

std::string indentLines(std::string_view lines, std::string_view indent) {
  std::string text;
  for (const std::string_view line : splitLines(lines))
    text += fmt::format("{}{}\n", indent, line);
  return text;
}

std::string formatHeadline(const Exploration& exploration) {
  const std::string outcomes = formatCount(exploration.outcomes.size(), "outcome");
  const std::string schedules = formatCount(exploration.runCount, "schedule");
  if (exploration.exhaustive)
    return fmt::format("{} in {}; the search was exhaustive, so no {} gives another\n", outcomes, schedules,
                       exploration.includesReorderings ? "schedule or reordering that OpenCL allows"
                                                       : "schedule in source order");
  return fmt::format("{} in {}; the search was {}, so others may exist\n", outcomes, schedules,
                     exploration.interrupted ? "interrupted" : "not exhaustive");
}

std::string formatDistinctValues(const std::vector<Outcome>& outcomes, std::size_t buffer,
                                 std::uint64_t index) {
  std::vector<ScalarValue> numbers;
  numbers.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes)
    numbers.push_back(outcome.buffers[buffer][index]);
  std::ranges::sort(numbers, [](const ScalarValue& a, const ScalarValue& b) {
    return a.poison != b.poison ? b.poison : std::strong_order(a.real(), b.real()) < 0;
  });
  std::vector<std::string> values;
  for (const ScalarValue& number : numbers)
    if (std::string value = formatNumber(number); values.empty() || values.back() != value)
      values.push_back(std::move(value));
  if (values.size() > kMaxListedValues)
    return fmt::format("{} values from {} to {}", values.size(), values.front(), values.back());
  return join(values, " or ");
}

std::string formatDifferences(const std::vector<Outcome>& outcomes) {
  std::string text;
  for (std::size_t buffer = 0; buffer < outcomes[0].buffers.size(); ++buffer) {
    const BufferView& view = outcomes[0].buffers[buffer];
    const std::vector<std::uint64_t> indices = findDifferingIndices(outcomes, buffer);
    for (std::size_t row = 0; row < std::min(indices.size(), kMaxListedElements); ++row)
      text += fmt::format("  {}: {}\n", view.getComponentName(indices[row]),
                          formatDistinctValues(outcomes, buffer, indices[row]));
    if (indices.size() > kMaxListedElements)
      text += fmt::format("  and {} more in '{}'\n", indices.size() - kMaxListedElements, view.name);
  }
  if (std::ranges::any_of(outcomes, [&](const Outcome& o) { return o.printed != outcomes[0].printed; }))
    text += "  the output of printf\n";
  if (std::ranges::any_of(outcomes, [&](const Outcome& o) { return o.status != outcomes[0].status; }))
    text += "  whether the launch ends\n";
  return text.empty() ? text : "they differ in\n" + escapeControlCharacters(text);
}

std::string formatCell(const Variant& variant) {
  std::set<FindingKind> kinds;
  for (const SearchFinding& found : variant.exploration.findings)
    if (found.finding.severity == Severity::Error)
      kinds.insert(found.finding.kind);
  std::vector<std::string> names;
  for (const FindingKind kind : kinds)
    names.emplace_back(getKindInfo(kind).name);
  return std::string(getName(variant.verdict)) + (names.empty() ? "" : " (" + join(names, ", ") + ")");
}

std::string formatColumns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows)
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      text += fmt::format("{:{}}   ", row[column], widths[column]);
    text += row.back() + "\n";
  }
  return text;
}

} // namespace

std::string renderOutcomes(const Exploration& exploration, std::span<const BufferView> displayed,
                           bool shorten) {
  const std::vector<Outcome>& outcomes = exploration.outcomes;
  std::string text = formatHeadline(exploration);
  if (outcomes.empty())
    return text;
  text += formatDifferences(outcomes);
  const std::size_t listedCount = shorten ? std::min(outcomes.size(), kMaxListedOutcomes) : outcomes.size();
  for (std::size_t index = 0; index < listedCount; ++index) {
    const Outcome& outcome = outcomes[index];
    text += fmt::format(
        "\noutcome {} ({}{}): {}\n", index + 1, formatCount(outcome.count, "schedule"),
        outcome.status == RunStatus::Completed ? "" : fmt::format(", {}", getName(outcome.status)),
        outcome.replay.empty() ? "as 'clsim run' gives it"
                               : "replay with " + escapeControlCharacters(joinShellArgs(outcome.replay)));
    text += indentLines(escapeControlCharacters(outcome.printed), "  | ");
    for (const BufferView& requested : displayed)
      text += indentLines(
          renderBuffer(*std::ranges::find(outcome.buffers, requested.name, &BufferView::name), shorten),
          "  ");
  }
  if (listedCount < outcomes.size())
    text += fmt::format("\nand {}; --print all or --format json lists them\n",
                        formatCount(outcomes.size() - listedCount, "more outcome"));
  return text;
}

std::string_view getName(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kNames = {"right", "wrong", "varies", "hangs", "refused"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string renderTable(const PortabilityTable& table) {
  // If there are several axes, the last one forms the columns.
  const std::size_t rowAxisCount = std::max<std::size_t>(table.axes.size() - 1, 1);
  const std::size_t columnCount = table.axes.size() > 1 ? table.axes.back().values.size() : 1;
  std::vector<std::vector<std::string>> rows(1);
  for (const Axis& axis : std::span(table.axes).first(rowAxisCount))
    rows[0].push_back(axis.option);
  for (std::size_t column = 0; column < columnCount; ++column)
    rows[0].push_back(
        table.axes.size() > 1 ? table.axes.back().option + "=" + table.axes.back().values[column] : "result");
  std::string notes;
  std::set<std::string> errorMessages;
  for (std::size_t index = 0; index < table.variants.size(); ++index) {
    const Variant& variant = table.variants[index];
    if (index % columnCount == 0)
      rows.emplace_back(variant.values.begin(),
                        variant.values.begin() + static_cast<std::ptrdiff_t>(rowAxisCount));
    rows.back().push_back(formatCell(variant));
    if (!variant.errorMessage.empty() && errorMessages.insert(variant.errorMessage).second)
      notes += fmt::format("refused: {}\n", variant.errorMessage);
  }
  if (table.reference) {
    const Variant& reference = table.variants[*table.reference];
    notes += fmt::format(
        "'right' means equal to a run with {}{}; use --expect NAME=VALUES to set the expected values\n",
        joinShellArgs(reference.options), reference.hasErrors ? ", which has errors itself" : "");
  }
  return escapeControlCharacters(formatColumns(rows) + "\n" + notes);
}

std::string renderExplanation(const Explanation& explanation) {
  std::string text =
      explanation.found
          ? "explained: these values are reproduced when\n"
          : fmt::format("not explained: these values were not reproduced in {}\nin the closest run\n",
                        formatCount(explanation.runCount, "run"));
  for (const std::string& sentence : explanation.summary)
    text += "  - " + sentence + "\n";
  if (explanation.uninitializedCount > 0)
    text += fmt::format("{} from uninitialized memory, for which a device may return any value\n",
                        explanation.uninitializedCount == 1
                            ? "1 value comes"
                            : formatCount(explanation.uninitializedCount, "value") + " come");
  if (!explanation.found && explanation.mismatchCount > 0 &&
      explanation.observedCount > explanation.mismatchCount)
    text += fmt::format("that run gives {} of the {} values\n",
                        explanation.observedCount - explanation.mismatchCount, explanation.observedCount);
  for (const MismatchDescription& mismatch : explanation.mismatches)
    text += fmt::format("'{}' is {} in that run, but {} was observed\n", mismatch.element, mismatch.simulated,
                        mismatch.observed);
  if (explanation.mismatchCount > explanation.mismatches.size())
    text += fmt::format("and {} more differ\n", explanation.mismatchCount - explanation.mismatches.size());
  return escapeControlCharacters(
      text + "replay: " +
      (explanation.replay.empty() ? "no additional options" : joinShellArgs(explanation.replay)) + "\n");
}

} // namespace clsim

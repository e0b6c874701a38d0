#include "features/kernel-tests/assertions.hpp"

#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace clsim {
namespace {

/// Parses `*`, `?` or a number. A number is rounded to `scalar` if possible, so that 0.1 matches the nearest
/// float.
ExpectedValue parseExpectedValue(std::string_view text, Scalar scalar, double tolerance) {
  if (text == "*")
    return {};
  if (text == "?")
    return {ScalarValue{.scalar = scalar, .poison = true}};
  try {
    return ExpectedValue::withTolerance({scalar, parseScalar(text, scalar)}, tolerance);
  } catch (const InputError&) {
    return ExpectedValue::withTolerance({Scalar::Double, toWord(parseReal(text))}, tolerance);
  }
}

std::string checkExpectedBuffer(const ExpectedBuffer& expected, const BufferView& actual, double tolerance,
                                const std::string& directory) {
  const auto getScalarType = [&](std::uint64_t i) { return actual.parts[i % actual.parts.size()].scalar; };
  if (expected.value.empty())
    return describeMismatches(actual, expected.values.size(), [&](std::uint64_t i) {
      return parseExpectedValue(expected.values[i], getScalarType(i), tolerance);
    });

  if (expected.value.starts_with('@')) {
    const std::string path = joinPath(directory, expected.value.substr(1));
    if (!fileExists(path))
      throw InputError(fmt::format("there is no file '{}'; 'clsim test --update' records it", path));
    if (isTextTable(path)) {
      const std::string text = readTextFile(path);
      const std::vector<TableCell> cells = parseTable(text, path);
      return withErrorContext(path, [&] {
        return describeMismatches(actual, cells.size(), [&](std::uint64_t i) {
          return parseExpectedValue(cells[i].text, getScalarType(i), tolerance);
        });
      });
    }
  }
  const BufferView expectedView = BufferView::fromBytes(
      "", actual.type, parseBufferInitializer(expected.value, actual.type, {directory}).toBytes());
  return describeMismatches(actual, expectedView.size(), [&](std::uint64_t i) {
    return ExpectedValue::withTolerance(expectedView[i], tolerance);
  });
}

bool matchesExpectedFinding(const Finding& finding, const ExpectedFinding& expectedFinding) {
  return finding.kind == expectedFinding.kind && finding.severity == expectedFinding.severity &&
         std::ranges::all_of(expectedFinding.lines, [&](std::uint32_t line) {
           return std::ranges::count(finding.locations, line, &SourceRange::line) > 0;
         });
}

std::string describeExpectedFinding(const ExpectedFinding& expectedFinding) {
  const std::size_t lineCount = expectedFinding.lines.size();
  return fmt::format("{} {}{}{}", getKindInfo(expectedFinding.kind).name, getName(expectedFinding.severity),
                     lineCount == 0   ? ""
                     : lineCount == 1 ? " on line "
                                      : " on lines ",
                     fmt::join(expectedFinding.lines, ", "));
}

std::string formatQuotedLines(std::string_view text) {
  std::string lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    lines += fmt::format("  | {}{}\n", text.substr(start, end - start),
                         end == text.size() ? " (no line end)" : "");
    start = end + 1;
  }
  return lines;
}

} // namespace

std::string checkExpectedFindings(const Expectation& expected, const CommandResult& result, TextStyle style) {
  const std::vector<Finding>& findings = result.findings;
  std::string text;
  std::vector<FindingKind> missingKinds;
  std::vector<FindingKind> allowedKinds = expected.allowedKinds;
  for (const ExpectedFinding& expectedFinding : expected.findings) {
    if (expectedFinding.severity == Severity::Error)
      allowedKinds.push_back(expectedFinding.kind);
    if (std::ranges::none_of(findings, [&](const Finding& finding) {
          return matchesExpectedFinding(finding, expectedFinding);
        })) {
      text += fmt::format("the expected {} was not reported\n", describeExpectedFinding(expectedFinding));
      missingKinds.push_back(expectedFinding.kind);
    }
  }
  for (const Finding& finding : findings) {
    const bool isUnexpected =
        finding.severity == Severity::Error && std::ranges::count(allowedKinds, finding.kind) == 0;
    if (isUnexpected || std::ranges::count(missingKinds, finding.kind) > 0)
      text += fmt::format("{} {}:\n{}", isUnexpected ? "unexpected" : "reported",
                          getKindInfo(finding.kind).name, renderFinding(finding, result.sources, style));
  }
  if (expected.status && *expected.status != result.status)
    text +=
        fmt::format("status: expected {}, actual {}\n", getName(*expected.status), getName(result.status));
  return text;
}

std::string checkExpectedValues(const Expectation& expected, const LaunchReport& report,
                                const std::string& directory) {
  std::string text;
  for (const ExpectedBuffer& buffer : expected.buffers)
    text += withErrorContext("expect", [&] {
      return checkExpectedBuffer(buffer, report.buffers[getBufferIndex(report.buffers, buffer.name)],
                                 expected.tolerance, directory);
    });
  if (expected.printed && *expected.printed != report.result.printfOutput)
    text += fmt::format("printf differs; expected:\n{}actual:\n{}", formatQuotedLines(*expected.printed),
                        formatQuotedLines(report.result.printfOutput));
  return escapeControlCharacters(text);
}

} // namespace clsim

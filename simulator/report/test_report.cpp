#include "simulator/report/test_report.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

std::string escapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : escapeControlCharacters(text))
    escaped += c == '<'   ? "&lt;"
               : c == '>' ? "&gt;"
               : c == '&' ? "&amp;"
               : c == '"' ? "&quot;"
                          : std::string(1, c);
  return escaped;
}

std::string stripAnsiColors(std::string text) {
  for (std::size_t start = 0; (start = text.find('\x1B', start)) != std::string::npos;)
    text.erase(start, std::min(text.find('m', start), text.size()) - start + 1);
  return text;
}

bool isFailure(const TestVerdict& verdict) {
  return getExitStatus(verdict.result) == ExitStatus::Failed;
}

std::string formatCountAttributes(std::span<const TestVerdict> verdicts) {
  const auto failureCount = std::ranges::count_if(verdicts, isFailure);
  return fmt::format(R"(tests="{}" failures="{}" errors="{}")", verdicts.size(), failureCount,
                     std::ranges::count_if(verdicts, &TestVerdict::hasFailed) - failureCount);
}

std::string formatTestCase(const TestVerdict& verdict) {
  const std::string openTag = fmt::format(R"(    <testcase name="{0}" classname="{1}")",
                                          escapeXml(verdict.label), escapeXml(verdict.file));
  std::string details = escapeXml(stripAnsiColors(verdict.getDetails()));
  if (!verdict.hasFailed() && !verdict.isSkipped)
    return openTag + (details.empty()
                          ? "/>\n"
                          : ">\n      <system-out>" + details + "</system-out>\n    </testcase>\n");
  details += escapeXml(fmt::format("in {}:{}\n", verdict.file, verdict.line));
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{3}</{1}>\n    </testcase>\n", openTag,
                     isFailure(verdict)    ? "failure"
                     : verdict.hasFailed() ? "error"
                                           : "skipped",
                     details.substr(0, details.find('\n')), details);
}

} // namespace

std::string TestVerdict::getDetails() const {
  return result.failure + renderGaps(result) + note;
}

CommandResult combineVerdicts(std::span<const TestVerdict> verdicts) {
  CommandResult combined;
  for (const TestVerdict& verdict : verdicts) {
    combined.failure += verdict.result.failure;
    combined.gaps.insert(combined.gaps.end(), verdict.result.gaps.begin(), verdict.result.gaps.end());
  }
  return combined;
}

std::string renderVerdict(const TestVerdict& verdict, TextStyle style) {
  if (verdict.isSkipped)
    return fmt::format("{} {}: {}", style.applyColor(TextColor::Note, "SKIP"),
                       escapeControlCharacters(verdict.label), verdict.note);
  std::string text = verdict.hasFailed()
                         ? fmt::format("{} {} ({}:{})\n", style.applyColor(TextColor::Error, "FAIL"),
                                       escapeControlCharacters(verdict.label),
                                       escapeControlCharacters(verdict.file), verdict.line)
                         : fmt::format("{} {}\n", style.applyColor(TextColor::Help, "PASS"),
                                       escapeControlCharacters(verdict.label));
  for (const char c : verdict.getDetails())
    text.append(text.ends_with('\n') ? "  " : "").push_back(c);
  return verdict.hasFailed() ? text + "\n" : text;
}

std::string renderTestSummary(std::span<const TestVerdict> verdicts) {
  const auto skippedCount = std::ranges::count_if(verdicts, &TestVerdict::isSkipped);
  const auto failedCount = std::ranges::count_if(verdicts, &TestVerdict::hasFailed);
  return fmt::format("{}{} passed, {} failed\n",
                     skippedCount > 0 ? fmt::format("{} skipped\n", skippedCount) : "",
                     std::ssize(verdicts) - skippedCount - failedCount, failedCount);
}

std::string renderJUnit(std::span<const TestVerdict> verdicts) {
  std::string text =
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"clsim\" {}>\n",
                  formatCountAttributes(verdicts));
  while (!verdicts.empty()) {
    const std::span suite(verdicts.begin(), std::ranges::find_if(verdicts, [&](const TestVerdict& v) {
                            return v.file != verdicts[0].file;
                          }));
    text += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n", escapeXml(suite[0].file),
                        formatCountAttributes(suite), std::ranges::count_if(suite, &TestVerdict::isSkipped));
    for (const TestVerdict& verdict : suite)
      text += formatTestCase(verdict);
    text += "  </testsuite>\n";
    verdicts = verdicts.subspan(suite.size());
  }
  return text + "</testsuites>\n";
}

} // namespace clsim

#include "features/kernel-tests/emit_test.hpp"

#include "features/kernel-tests/test_file.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/text.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/saved_run.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

namespace clsim {
namespace {

using TomlItems = std::vector<std::string>;

constexpr std::uint64_t kMaxInlineValueCount = 256;

std::string formatTomlArray(const TomlItems& items) {
  std::string line = "[" + join(items, ", ") + "]";
  if (line.size() <= 90)
    return line;
  std::string text = "[";
  std::size_t column = 100;
  for (const std::string& item : items) {
    if (column + item.size() > 96) {
      text += "\n ";
      column = 1;
    }
    text += " " + item + ",";
    column += item.size() + 2;
  }
  return text + "\n]";
}

/// Formats a small non-negative integer as a TOML integer, and anything else as a string.
std::string toTomlValue(const std::string& text) {
  const bool isCount = !text.empty() && text.size() < 16 && (text == "0" || text[0] != '0') &&
                       text.find_first_not_of("0123456789") == std::string::npos;
  return isCount ? text : toTomlString(text);
}

std::string toTomlNumber(const ScalarValue& number) {
  if (number.poison)
    return "\"*\"";
  const double real = number.real();
  // Write the exact value, so that a reader that compares doubles gets the same result.
  if (getScalarInfo(number.scalar).isFloat)
    return std::isnan(real) ? "nan" : fmt::format("{}", real);
  return real < 0x1p63 ? formatNumber(number) : toTomlString(formatNumber(number));
}

std::string formatFindings(const RunResult& result) {
  TomlItems rows;
  for (const Finding& finding : result.findings) {
    std::set<std::uint32_t> lines;
    for (const SourceRange& location : finding.locations)
      lines.insert(location.line);
    lines.erase(0);
    // Only a schedule search reports this kind.
    if (finding.kind != FindingKind::ScheduleDependent)
      rows.push_back(fmt::format("{{ kind = \"{}\", lines = [{}]{} }}", getKindInfo(finding.kind).name,
                                 fmt::join(lines, ", "),
                                 finding.severity == Severity::Warning ? ", severity = \"warning\"" : ""));
  }
  if (rows.empty())
    return "";
  return fmt::format("# Once the kernel is fixed, delete these findings and update the expected values.\n"
                     "findings = {}\n",
                     formatTomlArray(rows));
}

/// Returns whether the test should list the values of `buffer`. In a run with findings, unaffected buffers
/// are temporary storage or have values that the fix will change.
bool shouldExpectBuffer(const BufferView& buffer, const LaunchReport& report) {
  const std::vector<Finding>& findings = report.result.findings;
  if (!buffer.written || findings.empty())
    return buffer.written;
  const auto isAffected = [&](const BufferView& candidate) {
    return candidate.written && std::ranges::any_of(findings, [&](const Finding& finding) {
             return finding.variable == candidate.name ||
                    std::ranges::count(finding.changedBuffers, candidate.name) > 0;
           });
  };
  return buffer.size() <= kMaxInlineValueCount &&
         (isAffected(buffer) || std::ranges::none_of(report.buffers, isAffected));
}

class TestWriter {
public:
  TestWriter(const std::string& path, TestPurpose purpose)
      : purpose_(purpose), path_(path), directory_(getParentDirectory(path)),
        stem_(path.substr(0, path.size() - getExtension(path).size())) {}

  void write(const PreparedLaunch& inputs, const LaunchReport& report, const ResultOracle& oracle) const {
    const LaunchRequest request = inputs.makeExplicitRequest();
    const bool isFromSavedRun = request.units[0].selfContained;
    std::string text = isFromSavedRun ? formatSavedRunSource(inputs)
                                      : fmt::format("source = {}\n", formatPath(request.units[0].fileName));
    text += fmt::format("\n[[test]]\nname = {}\n", toTomlString(report.kernel));
    if (!isFromSavedRun)
      text += formatOptions(request);
    if (oracle.reference)
      text += fmt::format("reference = {}\n", toTomlString(oracle.reference->request.kernel));
    if (oracle.tolerance != 0)
      text += fmt::format("tolerance = {}\n", oracle.tolerance);
    if (purpose_ == TestPurpose::Regression && report.result.hasErrors()) {
      text +=
          "# This fails until the kernel is fixed. To check its results then, add a table [test.expect].\n"
          "status = \"completed\"\n";
      return writeFile(path_, text + (isFromSavedRun ? "" : formatArguments(request)));
    }
    text += fmt::format("status = \"{}\"\n{}", getName(report.result.status), formatFindings(report.result));
    // TOML can contain only UTF-8.
    if (const std::string& printed = report.result.printfOutput;
        !printed.empty() && escapeControlCharacters(printed) == printed)
      text += fmt::format("printf = {}\n", toTomlString(printed));
    if (!isFromSavedRun)
      text += formatArguments(request);
    writeFile(path_, text + (oracle.reference ? "" : formatExpectations(report)));
  }

private:
  [[nodiscard]] std::string formatPath(const std::string& path) const {
    return toTomlString(getRelativePath(path, directory_));
  }

  /// Writes the inputs as a saved run, and returns the keys that refer to it. The test also refers to the
  /// kernel's source file if it is unchanged on disk, so that a fix takes effect.
  [[nodiscard]] std::string formatSavedRunSource(const PreparedLaunch& inputs) const {
    const std::vector<BuildRequest> units = inputs.request.getBuildRequests();
    const std::string savedRunPath =
        writeNewFile(stem_ + ".inputs" + std::string(kSavedRunExtension),
                     encodeSavedRun(inputs.launch, units, withFixedSchedule(inputs.request.options),
                                    {getShowAsValues(inputs)}));
    const std::string& name = units[0].fileName;
    const bool isSourceOnDisk = units.size() == 1 && fileExists(name) && readFile(name) == units[0].text;
    return fmt::format("{}inputs = {}\n",
                       isSourceOnDisk ? fmt::format("source = {}\n", formatPath(name)) : "",
                       formatPath(savedRunPath));
  }

  /// A test without a schedule must pass under several, but these results were observed under only one.
  [[nodiscard]] RunOptions withFixedSchedule(RunOptions options) const {
    if (purpose_ == TestPurpose::Record)
      options.schedule = resolveDeviceModel(options).schedule;
    return options;
  }

  [[nodiscard]] std::string formatOptions(LaunchRequest request) const {
    request.options = withFixedSchedule(request.options);
    for (const std::string& macro : std::exchange(request.macros, {}))
      request.buildOptions.push_back("-D" + macro);
    for (std::string& includeDirectory : request.includeDirectories)
      includeDirectory = getRelativePath(includeDirectory, directory_);
    std::string text;
    for (const LaunchOption& option : getLaunchOptions()) {
      TomlItems values = option.serialize(request);
      if (option.name == "arg" || option.topic == OptionTopic::Performance || values == option.serialize({}))
        continue;
      if (option.valueName == "SIZES") {
        const std::vector<std::string_view> sizes = split(values[0], ",");
        values = TomlItems(sizes.begin(), sizes.end());
      }
      std::ranges::transform(values, values.begin(), toTomlValue);
      text += fmt::format("{} = {}\n", option.name, values.size() == 1 ? values[0] : formatTomlArray(values));
    }
    return text;
  }

  static std::string formatKey(const std::string& name) {
    return std::ranges::all_of(name, [](char c) { return c > '$' && c <= 'z'; }) ? name : toTomlString(name);
  }

  [[nodiscard]] std::string formatArguments(const LaunchRequest& request) const {
    std::string text = "\n[test.args]\n";
    for (auto [name, value] : request.values) {
      if (const std::size_t atIndex = value.find('@'); atIndex != std::string::npos)
        value = value.substr(0, atIndex + 1) +
                getRelativePath(joinPath(request.directory, value.substr(atIndex + 1)), directory_);
      text += fmt::format("{} = {}\n", formatKey(name), toTomlValue(value));
    }
    return text;
  }

  [[nodiscard]] std::string formatExpectations(const LaunchReport& report) const {
    std::string text;
    for (const BufferView& buffer : report.buffers)
      if (shouldExpectBuffer(buffer, report))
        text += fmt::format("{} = {}\n", formatKey(buffer.name), formatExpectedBuffer(buffer));
    return text.empty() ? "" : "\n[test.expect]\n" + text;
  }

  [[nodiscard]] std::string formatExpectedBuffer(const BufferView& buffer) const {
    if (buffer.size() > kMaxInlineValueCount) {
      const std::string file = fmt::format("{}.{}.csv", stem_, buffer.name);
      return toTomlString("@" +
                          getRelativePath(writeNewFile(file, encodeArrayFile(file, buffer)), directory_));
    }
    TomlItems values;
    for (std::uint64_t i = 0; i < buffer.size(); ++i)
      values.push_back(toTomlNumber(buffer[i]));
    return formatTomlArray(values);
  }

  TestPurpose purpose_;
  std::string path_;
  std::string directory_;
  std::string stem_;
};

} // namespace

void emitTest(const std::string& path, const PreparedLaunch& inputs, const LaunchReport& report,
              const ResultOracle& oracle, TestPurpose purpose) {
  TestWriter(path, purpose).write(inputs, report, oracle);
}

} // namespace clsim

#include "features/kernel-tests/test_file.hpp"

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/launch_options.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include <fmt/core.h>
#include <toml++/toml.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;
using StringList = std::vector<std::string>;

constexpr std::uint64_t kSchema = 1;
constexpr std::size_t kMaxMatrixCells = 10'000;
constexpr std::uint64_t kMaxTestFileBytes = std::uint64_t{1} << 26U;

constexpr std::string_view kLaunchKeys = "source inputs args note";
constexpr std::string_view kTestKeys =
    "name expect tolerance status printf findings allow matrix reference launch check";
constexpr std::string_view kFileKeys = "test schema";

StringList splitKeyList(std::string_view list) {
  const std::vector<std::string_view> names = split(list, " ");
  return {names.begin(), names.end()};
}

/// The keys read so far from the top level of the file and from a test. The test's keys are read last and
/// take precedence.
struct PartialTest {
  TestCase test;
  TestLaunch launch;
  const toml::node* matrix = nullptr;
  const toml::node* reference = nullptr;
  const toml::node* launches = nullptr;
};

class TestFileReader {
public:
  explicit TestFileReader(std::string path) : path_(std::move(path)) {}

  std::vector<TestCase> read(const toml::table& file) {
    if (const toml::node* schema = file.get("schema");
        schema != nullptr &&
        withLocation(*schema, [&] { return parseCount(formatValue(*schema), 1); }) > kSchema)
      throwErrorAt(*schema, fmt::format("this file is for a newer clsim; this one reads schema {}", kSchema));
    PartialTest defaults{.test = {.file = path_}};
    readKeys(file, defaults, fmt::format("{} {}", kTestKeys, kFileKeys));

    std::vector<TestCase> tests;
    std::size_t testCount = 0;
    if (const toml::node* list = file.get("test"))
      for (const toml::node& test : requireArray(*list, "[[test]]")) {
        PartialTest partial = defaults;
        partial.test.name = fmt::format("test {}", ++testCount);
        partial.test.line = test.source().begin.line;
        readKeys(requireTable(test), partial, kTestKeys);
        for (const PartialTest& cell : expandMatrix(partial))
          tests.push_back(makeTestCase(cell, test));
      }
    if (tests.empty())
      throw InputError(fmt::format("{}: there is no [[test]]", path_));
    return tests;
  }

private:
  [[nodiscard]] std::string formatLocation(const toml::node& node) const {
    return fmt::format("{}:{}", path_, node.source().begin.line);
  }
  [[noreturn]] void throwErrorAt(const toml::node& node, const std::string& reason) const {
    throw InputError(formatLocation(node) + ": " + reason);
  }
  template <class Function>
  [[nodiscard]] std::invoke_result_t<Function> withLocation(const toml::node& node,
                                                            const Function& function) const {
    return withErrorContext(formatLocation(node), function);
  }

  [[nodiscard]] const toml::table& requireTable(const toml::node& node) const {
    if (!node.is_table())
      throwErrorAt(node, "expected a table, such as { name = value }");
    return *node.as_table();
  }
  [[nodiscard]] const toml::array& requireArray(const toml::node& node, std::string_view example) const {
    if (!node.is_array())
      throwErrorAt(node, fmt::format("expected a list, as in {}", example));
    return *node.as_array();
  }

  /// Returns `node` in command-line syntax.
  static std::string formatValue(const toml::node& node, bool isNested = false) {
    if (const auto* text = node.as_string())
      return text->get();
    if (const auto* integer = node.as_integer())
      return std::to_string(integer->get());
    if (const auto* real = node.as_floating_point())
      return fmt::format("{}", real->get());
    if (const auto* boolean = node.as_boolean())
      return boolean->get() ? "true" : "false";
    StringList parts;
    if (const auto* array = node.as_array())
      for (const toml::node& item : *array)
        parts.push_back(formatValue(item, true));
    else if (const auto* table = node.as_table())
      for (const auto& [key, item] : *table)
        parts.push_back(fmt::format("{}={}", key.str(), formatValue(item, true)));
    else
      return "a date or time";
    return isNested || node.is_table() ? "{" + join(parts, ",") + "}" : join(parts, ",");
  }

  static StringList flattenValues(const toml::node& node) {
    if (!node.is_array())
      return {formatValue(node)};
    StringList items;
    for (const toml::node& item : *node.as_array())
      std::ranges::move(flattenValues(item), std::back_inserter(items));
    return items;
  }

  /// Rejects `key` unless it is in `keys` or, with `allowsLaunchOptions`, is a launch option.
  void checkKey(std::string_view key, const toml::node& value, std::string_view keys,
                bool allowsLaunchOptions = true) const {
    StringList knownKeys = keys.empty() ? StringList{} : splitKeyList(keys);
    for (const LaunchOption& option : getLaunchOptions())
      if (allowsLaunchOptions && option.name != "arg")
        knownKeys.emplace_back(option.name);
    if (std::ranges::count(knownKeys, key) == 0)
      throwErrorAt(
          value, fmt::format("there is no key {} here; {}", quote(key), suggestAlternatives(key, knownKeys)));
  }

  void readOption(std::string_view name, const toml::node& value, TestLaunch& launch) const {
    const LaunchOption& option = *findLaunchOption(name);
    StringList values =
        option.arity == Arity::Repeated ? flattenValues(value) : StringList{formatValue(value)};
    if (name == "options" && value.is_array())
      values = {join(flattenValues(value), " ")};
    if (name == "checks" && value.is_array() && value.as_array()->empty())
      values = {"none"};
    LaunchRequest validationRequest{.directory = getParentDirectory(path_)};
    for (const std::string& optionValue : values)
      withErrorContext(fmt::format("{}: {}", formatLocation(value), name),
                       [&] { option.parse(validationRequest, optionValue); });
    launch.options[std::string(name)] = std::move(values);
  }

  void readLaunchKey(std::string_view key, const toml::node& value, TestLaunch& launch) const {
    if (key == "source" || key == "inputs")
      (key == "source" ? launch.source : launch.inputs) =
          joinPath(getParentDirectory(path_), formatValue(value));
    else if (key == "args")
      for (const auto& [name, argument] : requireTable(value))
        launch.values[std::string(name.str())] = formatValue(argument);
    else if (findLaunchOption(key) != nullptr)
      readOption(key, value, launch);
  }

  [[nodiscard]] ExpectedFinding readFinding(const toml::node& node) const {
    ExpectedFinding finding;
    for (const auto& [key, value] : requireTable(node)) {
      checkKey(key, value, "kind lines severity note", false);
      const StringList items = flattenValues(value);
      withErrorContext(formatLocation(value), [&] {
        if (key == "kind")
          finding.kind = parseFindingKind(formatValue(value));
        if (key == "severity")
          finding.severity = static_cast<Severity>(parseChoice(formatValue(value), "warning|error"));
        if (key == "lines")
          for (const std::string& line : items)
            finding.lines.push_back(static_cast<std::uint32_t>(parseCount(line, 1, 0xFFFFFFFF)));
      });
    }
    if (!requireTable(node).contains("kind"))
      throwErrorAt(node, "a finding needs a 'kind'");
    return finding;
  }

  static ExpectedBuffer readBuffer(std::string_view name, const toml::node& value) {
    if (const std::string text = value.value_or(std::string());
        text.find_first_of("@:{") != std::string::npos)
      return {.name = std::string(name), .value = text};
    ExpectedBuffer buffer{.name = std::string(name)};
    for (const std::string& item : flattenValues(value))
      for (const std::string_view number : split(item, ",")) {
        if (number != "*" && number != "?")
          parseReal(number);
        buffer.values.emplace_back(number);
      }
    return buffer;
  }

  void readExpectation(std::string_view key, const toml::node& value, Expectation& expected) const {
    if (key == "expect") {
      expected.buffers.clear();
      for (const auto& [name, expectedValues] : requireTable(value))
        expected.buffers.push_back(
            withLocation(expectedValues, [&] { return readBuffer(name, expectedValues); }));
    } else if (key == "findings") {
      expected.findings.clear();
      for (const toml::node& finding : requireArray(value, R"([{ kind = "data-race", lines = [4, 6] }])"))
        expected.findings.push_back(readFinding(finding));
    } else if (key == "allow") {
      expected.allowedKinds.clear();
      for (const std::string& kind : flattenValues(value))
        expected.allowedKinds.push_back(withLocation(value, [&] { return parseFindingKind(kind); }));
    } else if (key == "tolerance") {
      expected.tolerance = withLocation(value, [&] { return parseReal(formatValue(value)); });
      if (!(expected.tolerance >= 0))
        throwErrorAt(value, "'tolerance' must be non-negative");
    } else if (key == "status") {
      expected.status = static_cast<RunStatus>(withLocation(
          value, [&] { return parseChoice(formatValue(value), "completed|deadlock|step-limit"); }));
    } else if (key == "printf") {
      expected.printed = formatValue(value);
    }
  }

  void readKeys(const toml::table& table, PartialTest& partial, std::string_view keys) const {
    for (const auto& [key, value] : table) {
      checkKey(key, value, fmt::format("{} {}", kLaunchKeys, keys));
      readLaunchKey(key, value, partial.launch);
      readExpectation(key, value, partial.test.expected);
      if (key == "name")
        partial.test.name = formatValue(value);
      if (key == "check")
        partial.test.usesInputSearch = withLocation(value, [&] { return parseSwitch(formatValue(value)); });
      if (key == "matrix" || key == "reference" || key == "launch")
        (key == "matrix"      ? partial.matrix
         : key == "reference" ? partial.reference
                              : partial.launches) = &value;
    }
  }

  [[nodiscard]] std::vector<PartialTest> expandMatrix(const PartialTest& partial) const {
    std::vector<PartialTest> cells{partial};
    if (partial.matrix == nullptr)
      return cells;
    for (const auto& [key, axis] : requireTable(*partial.matrix)) {
      checkKey(key, axis, "");
      const toml::array& values = requireArray(axis, "local = [1, 2, 4]");
      if (values.empty() || cells.size() * values.size() > kMaxMatrixCells)
        throwErrorAt(axis, fmt::format("a matrix must have 1 to {} cells", kMaxMatrixCells));
      for (const PartialTest& previous : std::exchange(cells, {}))
        for (const toml::node& value : values) {
          PartialTest& cell = cells.emplace_back(previous);
          readOption(key, value, cell.launch);
          cell.test.name += fmt::format(", {}={}", key.str(), formatValue(value));
        }
    }
    return cells;
  }

  /// Returns `launch`, which has the test's keys, with the overrides in `node` applied.
  [[nodiscard]] TestLaunch deriveLaunch(TestLaunch launch, const toml::node& node) const {
    launch.sharedValues = std::exchange(launch.values, {});
    if (node.is_string()) {
      launch.options["kernel"] = {formatValue(node)};
      return launch;
    }
    for (const auto& [key, value] : requireTable(node)) {
      checkKey(key, value, kLaunchKeys);
      readLaunchKey(key, value, launch);
    }
    return launch;
  }

  [[nodiscard]] TestCase makeTestCase(const PartialTest& partial, const toml::node& node) const {
    TestCase test = partial.test;
    if (partial.launches == nullptr)
      test.launches.push_back(partial.launch);
    else
      for (const toml::node& launch : requireArray(*partial.launches, "[[test.launch]]"))
        test.launches.push_back(deriveLaunch(partial.launch, launch));
    if (partial.reference != nullptr) {
      TestLaunch base = partial.launch;
      // The test's local size may not divide a different global size.
      if (partial.reference->is_table() && requireTable(*partial.reference).contains("global"))
        base.options.erase("local");
      test.reference = deriveLaunch(std::move(base), *partial.reference);
    }
    if (test.launches.empty() || std::ranges::any_of(test.launches, [](const TestLaunch& l) {
          return l.source.empty() && l.inputs.empty();
        }))
      throwErrorAt(node, "a test needs a launch with a 'source'");
    if (test.usesInputSearch && test.launches.size() > 1)
      throwErrorAt(node, "'check' requires a test with exactly one launch");
    return test;
  }

  std::string path_;
};

/// Returns the end of the string or comment that starts at `offset`.
std::size_t skipStringOrComment(std::string_view text, std::size_t offset) {
  const char delimiter = text[offset];
  const bool isMultiline = delimiter != '#' && text.substr(offset, 3) == std::string(3, delimiter);
  const std::string closing = delimiter == '#' ? "\n" : std::string(isMultiline ? 3 : 1, delimiter);
  for (offset += closing.size(); offset < text.size() && !text.substr(offset).starts_with(closing);)
    offset += delimiter == '"' && text[offset] == '\\' ? 2 : 1;
  return std::min(isMultiline ? text.find_first_not_of(delimiter, offset) : offset + 1, text.size());
}

/// Throws InputError for a dotted key with too many parts. The TOML library recurses once per part, without a
/// depth limit.
void rejectDeepKeys(std::string_view text, const std::string& path) {
  constexpr unsigned kMaxKeyPartCount = 32;
  unsigned partCount = 1;
  for (std::size_t offset = 0; offset < text.size();) {
    const char c = text[offset];
    partCount = c == '.' ? partCount + 1 : std::string_view(",=#\n").find(c) != text.npos ? 1 : partCount;
    if (partCount > kMaxKeyPartCount)
      throw InputError(fmt::format("{}:{}: a key may have at most {} parts", path,
                                   std::ranges::count(text.substr(0, offset), '\n') + 1, kMaxKeyPartCount));
    offset = c == '"' || c == '\'' || c == '#' ? skipStringOrComment(text, offset) : offset + 1;
  }
}

toml::table parseToml(std::string_view text, const std::string& path) {
  rejectDeepKeys(text, path);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}:{}: {}", path, error.source().begin.line, error.source().begin.column,
                                 error.description()));
  }
}

StringList findTomlFiles(const std::string& directory) {
  StringList files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory))
    if (entry.path().extension() == ".toml" && !entry.path().filename().string().starts_with('.') &&
        !entry.is_directory())
      files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

} // namespace

std::string TestCase::getLabel() const {
  return fmt::format("{}: {}", fs::path(file).stem().string(), name);
}

bool TestCase::isProperty() const {
  const auto isAnyValue = [](const auto& value) { return isAny(value.second); };
  return launches.size() == 1 && (usesInputSearch || launches[0].options.contains("require") ||
                                  std::ranges::any_of(launches[0].values, isAnyValue));
}

std::vector<TestCase> parseTestFile(std::string_view text, const std::string& path) {
  return TestFileReader(path).read(parseToml(text, path));
}

std::vector<TestCase> loadTests(std::span<const std::string> paths) {
  std::vector<TestCase> tests;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const bool isDirectory = fs::is_directory(path, ignored);
    for (const std::string& file : isDirectory ? findTomlFiles(path) : StringList{path}) {
      const toml::table table = parseToml(readTextFile(file, kMaxTestFileBytes), file);
      // A directory may also contain other tools' TOML files, such as pyproject.toml.
      if (!isDirectory || std::ranges::any_of(splitKeyList("test tests source kernel"),
                                              [&](const std::string& key) { return table.contains(key); }))
        std::ranges::move(TestFileReader(file).read(table), std::back_inserter(tests));
    }
  }
  if (tests.empty())
    throw InputError(fmt::format("there are no tests in {}", joinShellArgs(paths)));
  return tests;
}

std::string toTomlString(std::string_view text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::allow_unicode_strings);
  return stream.str();
}

} // namespace clsim

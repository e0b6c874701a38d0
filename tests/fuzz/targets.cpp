#include "tests/fuzz/targets.hpp"

#include "builtins/printf_format.hpp"
#include "core/build_options.hpp"
#include "features/check/check_shard.hpp"
#include "features/check/minimize_results.hpp"
#include "features/check/repair.hpp"
#include "features/debugger/session.hpp"
#include "features/gpu-diff/recording.hpp"
#include "features/kernel-tests/assertions.hpp"
#include "features/kernel-tests/test_file.hpp"
#include "features/search/shard.hpp"
#include "frontend/language.hpp"
#include "frontend/spirv/framing.hpp"
#include "frontend/spirv/translator.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/io/npy.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/saved_run.hpp"
#include "simulator/request/sim_file.hpp"
#include "simulator/verdict/baseline.hpp"
#include "tests/support/launches.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxElementCount = 64;

LaunchRequest makeRequest(std::string_view file, std::string_view options) {
  LaunchRequest request = openRequest(getProjectPath(file));
  setOptions(request, splitShellArgs(options));
  return request;
}

/// Returns a launch whose kernel has one parameter of each kind.
const PreparedLaunch& getAllParameterKindsLaunch() {
  static const PreparedLaunch kLaunch = [] {
    PreparedLaunch prepared = prepareRequest(makeRequest("tests/fuzz/every_kind.cl", "--global 2"));
    inferBufferSizes(prepared);
    return prepared;
  }();
  return kLaunch;
}

std::array<TypeRef, 3> getElementTypes() {
  return {findType("int"), findType("double3"),
          getAllParameterKindsLaunch().launch.getSignature().parameters[1].type};
}

void skipIf(bool condition) {
  if (condition)
    throw InputError("input skipped by the fuzzer");
}

/// Whether parsing `text` could open an arbitrary file.
bool referencesFile(std::string_view text) {
  return text.find('@') != std::string_view::npos || text.find("suppress") != std::string_view::npos;
}

/// Whether `value` could be valid but allocate gigabytes.
bool mayBeLarge(std::string_view value) {
  const auto isLarge = [](std::string_view field) {
    try {
      return parseCount(field) > kMaxElementCount;
    } catch (const InputError&) {
      return false;
    }
  };
  return value.find(':') != std::string_view::npos && (value.find_first_of("*<~") != std::string_view::npos ||
                                                       std::ranges::any_of(split(value, ":"), isLarge) ||
                                                       std::ranges::any_of(split(value, ":xX,"), isLarge));
}

/// Encodes each line of `lines` as a record with a valid checksum, so that mutated input reaches the parser.
std::string encodeRecordLines(std::string_view magic, std::string_view lines,
                              std::vector<Record> records = {}) {
  for (const std::string_view line : split(lines, "\n")) {
    const std::size_t spaceIndex = std::min(line.find(' '), line.size());
    if (!line.empty())
      records.push_back(
          {std::string(line.substr(0, spaceIndex)), std::string(trim(line.substr(spaceIndex)))});
  }
  return RecordFormat{magic, "file"}.encode(records);
}

void runRequest(LaunchRequest request) {
  skipIf(std::ranges::any_of(request.values, [](const auto& value) { return mayBeLarge(value.second); }));
  request.global = {2};
  request.offset = {};
  request.options.engine = Engine::Interpreter;
  const PreparedLaunch prepared = prepareRequest(request, getAllParameterKindsLaunch().launch.program);
  renderJson(makeReport(prepared, prepared.launch, run(prepared.launch, request.options)));
}

void fuzzValue(std::string_view text) {
  skipIf(referencesFile(text));
  const BufferInitializer initializer =
      parseBufferInitializer(trim(text), getElementTypes()[text.size() % 3], {});
  if (initializer.size < 4096)
    static_cast<void>(initializer.toBytes());
}

void fuzzOptions(std::string_view text) {
  skipIf(referencesFile(text));
  LaunchRequest request;
  setOptions(request, splitShellArgs(text));
  formatCommand("run", request);
  runRequest(request);
}

void fuzzRequirement(std::string_view text) {
  LaunchRequest request = getAllParameterKindsLaunch().request;
  setOption(request, "require", text);
  findInitialInput(InputSpace(request, getAllParameterKindsLaunch().launch.program));
}

void fuzzTable(std::string_view text) {
  for (const TableCell& cell : parseTable(text, text.size() % 2 == 0 ? "a.csv" : "a.txt"))
    parseScalar(cell.text, kScalars[cell.line % kScalars.size()].scalar);
}

void fuzzNpy(std::string_view bytes) {
  const NpyArray array(bytes);
  for (const TypeRef& type : getElementTypes())
    static_cast<void>(array.convertElements(type));
}

void fuzzSimFile(std::string_view text) {
  static const std::string kPath = getProjectPath("tests/simulator/request/samples/scale.sim");
  static const Program kProgram = compileRequest(openRequest(kPath));
  skipIf(!text.starts_with("scale.cl "));
  LaunchRequest request = parseSimFile(text, kPath);
  convertSimArguments(request, kProgram.getKernel("scale"));
}

void fuzzSavedRun(std::string_view text) {
  skipIf(referencesFile(text));
  runRequest(decodeSavedRun(encodeRecordLines("clsim-run", text), "a.clrun"));
}

void fuzzShard(std::string_view text) {
  skipIf(referencesFile(text));
  static const Record kLaunch{"launch",
                              encodeSavedRun(getAllParameterKindsLaunch().launch,
                                             getAllParameterKindsLaunch().request.getBuildRequests(), {})};
  mergeShards(std::array{EncodedShard{
      "a.json", boost::algorithm::hex_lower(encodeRecordLines("clsim-shard", text, {kLaunch}))}});
}

/// `text` is the shard's search results as JSON.
void fuzzCheckShard(std::string_view text) {
  constexpr RecordFormat kFormat{"clsim-check-shard", "shard"};
  static const std::string kLaunch = [&] {
    const auto file =
        nlohmann::json::parse(readFile(getProjectPath("tests/features/check/shards-v1/1.json")));
    return kFormat
        .decode(boost::algorithm::unhex(file["shards"][0].get<std::string>()), "1.json")[kShardLaunch]
        .bytes;
  }();
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  skipIf(json.is_discarded());
  Record resultsRecord{"survey"};
  nlohmann::json::to_cbor(json, resultsRecord.bytes);
  const KernelSearch merged = mergeCheckShards(
      std::array{EncodedShard{"a.json", encodeShardRecords(kFormat, kLaunch, {}, {}, "", {resultsRecord})}},
      [](LaunchRequest&) {});
  CommandResult result;
  minimizeResults(*merged.context, merged.results, {.maxRunCount = 1}, result);
}

void fuzzTestFile(std::string_view text) {
  skipIf(referencesFile(text));
  static const LaunchReport kReport = makeReport(getAllParameterKindsLaunch().launch, {});
  const Expectation expected = parseTestFile(text, "a.toml").front().expected;
  skipIf(std::ranges::any_of(expected.buffers, mayBeLarge, &ExpectedBuffer::value));
  checkExpectedFindings(expected, {});
  checkExpectedValues(expected, kReport, "");
}

void fuzzSuppressions(std::string_view text) {
  LaunchRequest request{.options = {.suppressions = parseInlineSuppressions({{"k.cl", std::string(text)}})}};
  setOption(request, "ignore", split(text, "\n").front());
  std::vector<std::size_t> usedIndices;
  isSuppressed(request.options.suppressions, {}, FindingKind::DataRace, "k",
               std::array{SourceRange{.file = "directory/k.cl", .line = 3}}, usedIndices);
}

void fuzzBaseline(std::string_view text) {
  static const TempWorkspace kWorkspace;
  const Baseline baseline = Baseline::read(kWorkspace.writeFile("known", text));
  renderGaps({.baseline = BaselineMatch{.entries = &baseline}});
}

void fuzzChoices(std::string_view text) {
  static const PreparedLaunch kLaunch = prepareRequest(makeRequest(
      "tests/fuzz/reordered.cl", "--global 4 --local 2 --arg cells=zeros:8 --engine interpreter"));
  LaunchRequest request = kLaunch.request;
  setOption(request, "choices", text);
  run(kLaunch.launch.clone(), request.options);
}

void fuzzSpirvFraming(std::string_view bytes) {
  if (!spirv::isComplete(bytes))
    throw InputError("truncated SPIR-V module");
}

void fuzzDebuggerCommands(std::string_view text) {
  static const PreparedLaunch kLaunch =
      prepareRequest(makeRequest("tests/features/debugger/language.cl",
                                 "--kernel tour --global 4 --local 2 --arg out=zeros:4 --arg in=1,2,3,4"));
  static const debugger::Recording kRecording(kLaunch.launch, kLaunch.request.options, {});
  debugger::Session session(kRecording);
  session.execute("break 32");
  session.execute("run");
  for (const std::string_view line : split(text, "\n"))
    session.execute(line);
}

void fuzzBuildOptions(std::string_view text) {
  const std::vector<std::string> options = splitShellArgs(text);
  if (splitShellArgs(joinShellArgs(options)) != options)
    throw std::logic_error("quoting the options does not round-trip");
  partitionOptions(options);
  std::ranges::for_each(options, spirv::Specialization::fromOption);
  buildClangArguments({.options = options});
}

void fuzzPrintfFormat(std::string_view format) {
  constexpr std::array kShapes{ArgumentShape{Scalar::Int}, ArgumentShape{Scalar::Double},
                               ArgumentShape{Scalar::ULong, 1, true}, ArgumentShape{Scalar::Float, 2},
                               ArgumentShape{Scalar::Long}};
  constexpr std::array<Word, 6> kLanes{0x80000000, 0x7FEFFFFFFFFFFFFF, 1, 0x7FC00000, 1, ~Word{0}};
  std::string output;
  if (!formatPrintf(output, format, {kShapes, kLanes, [](Word) { return "text"; }}))
    throw InputError("a conversion is malformed");
}

constexpr auto kFuzzTargets = std::to_array<FuzzTarget>({
    {"value", fuzzValue},
    {"options", fuzzOptions},
    {"requirement", fuzzRequirement},
    {"table", fuzzTable},
    {"npy", fuzzNpy},
    {"sim", fuzzSimFile},
    {"record-file", [](std::string_view bytes) { decodeSavedRun(bytes, "a.clrun"); }},
    {"saved-run", fuzzSavedRun},
    {"recording",
     [](std::string_view text) { decodeRecording(encodeRecordLines("clsim-recording", text), "a"); }},
    {"shard", fuzzShard},
    {"check-shard", fuzzCheckShard},
    {"choices", fuzzChoices},
    {"test-file", fuzzTestFile},
    {"suppressions", fuzzSuppressions},
    {"baseline", fuzzBaseline},
    {"debugger", fuzzDebuggerCommands},
    {"spirv-framing", fuzzSpirvFraming},
    {"build-options", fuzzBuildOptions},
    {"printf", fuzzPrintfFormat},
});

/// Returns the target that $CLSIM_FUZZ_TARGET names. If the variable is unset, lists the targets and exits.
const FuzzTarget& selectFuzzTarget() {
  const char* name = std::getenv("CLSIM_FUZZ_TARGET");
  for (const FuzzTarget& target : kFuzzTargets) {
    if (name == nullptr)
      std::puts(std::string(target.name).c_str());
    else if (target.name == name)
      return target;
  }
  std::fflush(stdout);
  std::_Exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

} // namespace

bool FuzzTarget::accepts(std::string_view bytes) const {
  try {
    parse(bytes);
    return true;
  } catch (const Error& error) {
    escapeControlCharacters(error.what());
    return false;
  }
}

std::span<const FuzzTarget> getFuzzTargets() {
  return kFuzzTargets;
}

} // namespace clsim

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const clsim::FuzzTarget& kTarget = clsim::selectFuzzTarget();
  static_cast<void>(kTarget.accepts({reinterpret_cast<const char*>(data), size}));
  return 0;
}

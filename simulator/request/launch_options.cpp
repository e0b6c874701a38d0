#include "simulator/request/launch_options.hpp"

#include "frontend/spirv/translator.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/expressions/expression.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/ranges.h>

namespace clsim {
namespace {

using Request = LaunchRequest;
using OptionValues = std::vector<std::string>;
using enum Arity;

constexpr std::uint64_t kMaxLanes = 1024;
constexpr std::uint64_t kMaxUint32 = 0xFFFFFFFF;

// Each list is in the order of its enumeration.
constexpr std::string_view kSchedules = "forward|reverse|round-robin|random|pct|adversarial";
constexpr std::string_view kBarrierRules = "strict|counting";
constexpr std::string_view kLocalInits = "poison|zero|stale";
constexpr std::string_view kMemoryRules = "coherent|weak";
constexpr std::string_view kPresets = "none|nvidia|nvidia-pascal|amd-gcn|amd-rdna|cpu|intel";
constexpr std::string_view kEngines = "auto|interpreter|jit";
constexpr std::string_view kOffOrOn = "off|on";

/// Returns `Member` of `request`, or of its RunOptions.
template <auto Member>
auto& getField(auto& request) {
  if constexpr (requires { request.*Member; })
    return request.*Member;
  else
    return request.options.*Member;
}

template <auto Member>
using FieldType = typename decltype(std::optional(getField<Member>(std::declval<Request&>())))::value_type;

OptionValues toValuesUnlessEmpty(const std::string& text) {
  return text.empty() ? OptionValues{} : OptionValues{text};
}

template <auto Member, const std::string_view& Names>
constexpr LaunchOption makeChoiceOption(std::string_view name, OptionTopic topic, std::string_view help) {
  const auto parse = [](Request& target, std::string_view text) {
    getField<Member>(target) = static_cast<FieldType<Member>>(parseChoice(text, Names));
  };
  const auto serialize = [](const Request& target) {
    const auto value = std::optional(getField<Member>(target));
    return value ? OptionValues{std::string(split(Names, "|")[static_cast<std::size_t>(*value)])}
                 : OptionValues{};
  };
  return {{name, Names, topic, Single, help}, parse, serialize};
}

template <auto Member>
OptionValues serializeCount(const Request& request) {
  const auto value = std::optional(getField<Member>(request));
  return value ? OptionValues{std::to_string(*value)} : OptionValues{};
}

template <auto Member, std::uint64_t Min = 0, std::uint64_t Max = ~std::uint64_t{0}>
constexpr LaunchOption makeCountOption(std::string_view name, OptionTopic topic, std::string_view help) {
  const auto parse = [](Request& target, std::string_view text) {
    getField<Member>(target) = static_cast<FieldType<Member>>(parseCount(text, Min, Max));
  };
  return {{name, "N", topic, Single, help}, parse, serializeCount<Member>};
}

template <auto Member>
constexpr LaunchOption makeLaneCountOption(std::string_view name, std::string_view help) {
  const auto parse = [](Request& target, std::string_view text) {
    const auto width = static_cast<std::uint32_t>(parseCount(text, 1, kMaxLanes));
    if (!std::has_single_bit(width))
      throw InputError(fmt::format("{} is not a power of two, such as 32 or 64", width));
    getField<Member>(target) = width;
  };
  return {{name, "N", OptionTopic::Behavior, Single, help}, parse, serializeCount<Member>};
}

template <auto Member>
constexpr LaunchOption makeTextOption(std::string_view name, std::string_view valueName, OptionTopic topic,
                                      std::string_view help) {
  const auto parse = [](Request& target, std::string_view value) { getField<Member>(target) = value; };
  const auto serialize = [](const Request& target) { return toValuesUnlessEmpty(getField<Member>(target)); };
  return {{name, valueName, topic, Single, help}, parse, serialize};
}

template <auto Member>
constexpr LaunchOption makeNameListOption(std::string_view name, std::string_view valueName,
                                          std::string_view help) {
  const auto parse = [](Request& target, std::string_view list) {
    for (const std::string_view item : split(list, ","))
      getField<Member>(target).emplace_back(item);
  };
  return {{name, valueName, OptionTopic::Arguments, Repeated, help}, parse, [](const Request& target) {
            return getField<Member>(target);
          }};
}

template <auto Member, std::uint64_t Min>
constexpr LaunchOption makeSizeOption(std::string_view name, std::string_view help) {
  const auto parse = [](Request& target, std::string_view list) {
    const std::vector<std::string_view> parts = split(list, ",xX");
    if (parts.size() > 3)
      throw InputError(fmt::format("{} has {} dimensions, but the maximum is 3", quote(list), parts.size()));
    getField<Member>(target).clear();
    for (const std::string_view part : parts)
      getField<Member>(target).push_back(parseCount(part, Min));
  };
  const auto serialize = [](const Request& target) {
    return toValuesUnlessEmpty(fmt::to_string(fmt::join(getField<Member>(target), ",")));
  };
  return {{name, "SIZES", OptionTopic::Launch, Single, help}, parse, serialize};
}

void parseArgument(Request& request, std::string_view text) {
  const std::size_t equalsIndex = text.find('=');
  if (equalsIndex == std::string_view::npos)
    throw InputError(quote(text) + " is not NAME=VALUE");
  const std::string name(trim(text.substr(0, equalsIndex)));
  std::erase_if(request.values, [&](const auto& value) { return value.first == name; });
  request.values.emplace_back(name, trim(text.substr(equalsIndex + 1)));
}

OptionValues serializeArguments(const Request& request) {
  OptionValues args;
  for (const auto& [name, value] : request.values)
    args.push_back(fmt::format("{}={}", name, value));
  return args;
}

void parseChecks(Request& request, std::string_view list) {
  if (trim(list).empty())
    throw InputError("the list is empty; to check nothing, give 'none'");
  const std::vector<std::string_view> names = split(list, ",");
  CheckSet checks = std::ranges::count(names, "all") > 0 ? CheckSet::makeAll() : CheckSet::makeNone();
  for (const std::string_view name : names)
    if (name != "all" && name != "none")
      checks.add(parseFindingKind(name));
  request.options.checks = checks;
}

OptionValues serializeChecks(const Request& request) {
  const CheckSet checks = request.options.checks;
  const bool hasAll = std::ranges::all_of(
      kFindingKinds, [&](const FindingKindInfo& row) { return !row.isInAll || checks.contains(row.kind); });
  OptionValues kinds = hasAll ? OptionValues{"all"} : OptionValues{};
  for (const FindingKindInfo& row : kFindingKinds)
    if (checks.contains(row.kind) && !(hasAll && row.isInAll))
      kinds.emplace_back(row.name);
  return {kinds.empty() ? "none" : join(kinds, ",")};
}

/// Parses `KIND`, `KIND:@KERNEL`, `KIND:FILE` or `KIND:FILE:LINE`. A file name may contain colons.
void parseSuppression(Request& request, std::string_view text) {
  const std::size_t colonIndex = std::min(text.find_first_of(": \t"), text.size());
  Suppression suppression{.kind = parseFindingKind(text.substr(0, colonIndex))};
  std::string_view scope = trim(text.substr(std::min(colonIndex + 1, text.size())));
  if (scope.starts_with('@') && scope.find_first_of(":./") == std::string_view::npos) {
    if (scope.size() == 1)
      throw InputError("a kernel's name must follow the @");
    suppression.kernel = scope.substr(1);
    scope = {};
  }
  const std::size_t lastNonDigit = scope.find_last_not_of("0123456789");
  if (lastNonDigit != std::string_view::npos && scope[lastNonDigit] == ':' &&
      lastNonDigit + 1 < scope.size()) {
    suppression.line = static_cast<std::uint32_t>(parseCount(scope.substr(lastNonDigit + 1), 0, kMaxUint32));
    scope = scope.substr(0, lastNonDigit);
  }
  suppression.file = scope == "*" ? "" : scope;
  request.options.suppressions.push_back(std::move(suppression));
}

OptionValues serializeSuppressions(const Request& request) {
  OptionValues args;
  for (const Suppression& item : request.options.suppressions)
    args.push_back(formatSuppression(item));
  return args;
}

void readSuppressions(Request& request, std::string_view file) {
  const std::string path = joinPath(request.directory, file);
  const std::string contents = readTextFile(path);
  unsigned lineNumber = 0;
  for (const std::string_view line : splitLines(contents)) {
    const std::string_view entry = trim(line.substr(0, line.find('#')));
    withErrorContext(fmt::format("{}:{}", path, ++lineNumber), [&] {
      if (!entry.empty())
        parseSuppression(request, entry);
    });
  }
}

/// Parses "3=float:0.5" or "7=bool:true". A module declares only the size of a constant, so the user gives
/// its type.
spirv::Specialization parseSpecialization(std::string_view text) {
  const std::size_t equalsIndex = text.find('=');
  const std::string_view typedValue =
      equalsIndex == std::string_view::npos ? "" : text.substr(equalsIndex + 1);
  const auto [type, value] = splitCast(typedValue);
  const bool isBool = typedValue.starts_with("bool:");
  if (!isBool && (!type || type->kind != DataType::Kind::Scalar))
    throw InputError(quote(text) + " is not ID=TYPE:VALUE, such as 3=int:64, 4=float:0.5 or 5=bool:true");
  const auto id = static_cast<std::uint32_t>(parseCount(text.substr(0, equalsIndex), 0, kMaxUint32));
  if (isBool)
    return {id, 1, parseSwitch(typedValue.substr(typedValue.find(':') + 1)) ? 1U : 0U};
  return {id, static_cast<unsigned>(type->size), parseScalar(value, type->scalar) & makeByteMask(type->size)};
}

void parseLimits(Request& request, std::string_view list) {
  const std::vector<std::string_view> parts = split(list, ",");
  if (parts.size() != 3)
    throw InputError(quote(list) + " is not ITEMS,LOCAL-BYTES,CONSTANT-BYTES");
  request.options.limits = {parseCount(parts[0], 1), parseCount(parts[1]), parseCount(parts[2])};
}

OptionValues serializeLimits(const Request& request) {
  const std::optional<DeviceLimits>& limits = request.options.limits;
  return limits ? OptionValues{fmt::format("{},{},{}", limits->groupSize, limits->localBytes,
                                           limits->constantBytes)}
                : OptionValues{};
}

constexpr std::array kOptions = {
    makeTextOption<&Request::kernel>("kernel", "NAME", OptionTopic::Launch,
                                     "The kernel to run (default: the only one)"),
    makeSizeOption<&Request::global, 1>("global", "Work-items in each dimension: 10, 64,64 or 64x64"),
    makeSizeOption<&Request::local, 1>("local",
                                       "Work-items in a group (default: a power of two that divides)"),
    makeSizeOption<&Request::offset, 0>("offset", "The first global id"),

    LaunchOption{
        {"options", "WORDS", OptionTopic::Build, Single, "OpenCL build options, such as -cl-std=CL3.0"},
        [](Request& target, std::string_view buildOptions) {
          std::erase_if(target.buildOptions, std::not_fn(spirv::Specialization::fromOption));
          std::ranges::copy(splitBuildOptions(buildOptions),
                            std::inserter(target.buildOptions, target.buildOptions.begin()));
        },
        [](const Request& target) { return toValuesUnlessEmpty(joinShellArgs(target.buildOptions)); }},
    LaunchOption{{"D", "NAME[=VALUE]", OptionTopic::Build, Repeated, "Define a macro"},
                 [](Request& target, std::string_view macro) { target.macros.emplace_back(macro); },
                 [](const Request& target) { return target.macros; }},
    // This becomes a build option, and is serialized with those.
    LaunchOption{{"specialize", "ID=TYPE:VALUE", OptionTopic::Build, Repeated,
                  "Set a specialization constant of SPIR-V"},
                 [](Request& target, std::string_view text) {
                   target.buildOptions.push_back(parseSpecialization(text).toOption());
                 },
                 [](const Request&) { return OptionValues{}; }},
    LaunchOption{{"I", "DIR", OptionTopic::Build, Repeated, "Add a directory to the #include search path"},
                 [](Request& target, std::string_view path) {
                   target.includeDirectories.push_back(joinPath(target.directory, path));
                 },
                 [](const Request& target) { return target.includeDirectories; }},
    makeChoiceOption<&Request::fpContract, kOffOrOn>("fp-contract", OptionTopic::Build,
                                                     "Whether a*b+c is fused (default: off)"),

    LaunchOption{{"arg", "NAME=VALUE", OptionTopic::Arguments, Repeated,
                  "An argument: 2.5, 1,2,3, zeros:N, range:N, random:N, @FILE, local:N..."},
                 parseArgument,
                 serializeArguments},
    LaunchOption{{"require", "CONDITION", OptionTopic::Arguments, Repeated,
                  "What the scalars and sizes must satisfy, such as 'n <= global && n % 2 == 0'"},
                 [](Request& target, std::string_view condition) {
                   parseExpression(condition);
                   target.requirements.emplace_back(condition);
                 },
                 [](const Request& target) { return target.requirements; }},
    makeNameListOption<&Request::readOnly>("read-only", "NAME", "Make a buffer CL_MEM_READ_ONLY"),
    makeNameListOption<&Request::writeOnly>("write-only", "NAME", "Make a buffer CL_MEM_WRITE_ONLY"),
    makeCountOption<&Request::dataSeed>("data-seed", OptionTopic::Arguments,
                                        "The seed of random:N values (default: 0)"),
    makeNameListOption<&Request::showAs>("show-as", "NAME=TYPE",
                                         "Show a buffer as another type, or as 'hex'"),

    makeChoiceOption<&RunOptions::like, kPresets>("like", OptionTopic::Behavior,
                                                  "Emulate a device's limits, behavior and extensions"),
    makeChoiceOption<&RunOptions::schedule, kSchedules>("schedule", OptionTopic::Behavior,
                                                        "The scheduling policy (default: forward)"),
    makeCountOption<&RunOptions::seed>("seed", OptionTopic::Behavior,
                                       "The seed of the schedule (default: 0)"),
    makeCountOption<&RunOptions::pctDepth, 0, 1'000'000>("depth", OptionTopic::Behavior,
                                                         "Priority changes under pct (default: 3)"),
    makeTextOption<&RunOptions::choices>("choices", "TEXT", OptionTopic::Behavior,
                                         "Scheduling choices that explore or explain found"),
    makeLaneCountOption<&RunOptions::warp>("warp",
                                           "Lanes that run in lock-step (default: 1, for no lock-step)"),
    makeLaneCountOption<&RunOptions::subGroupSize>("sub-group-size",
                                                   "Work-items in a sub-group (default: the warp, or 32)"),
    makeCountOption<&RunOptions::residentGroups, 1, kMaxUint32>(
        "resident-groups", OptionTopic::Behavior, "Work-groups that are resident at once (default: 16)"),
    makeChoiceOption<&RunOptions::barriers, kBarrierRules>(
        "barriers", OptionTopic::Behavior, "The behavior of a divergent barrier (default: strict)"),
    makeChoiceOption<&RunOptions::localInit, kLocalInits>(
        "local-init", OptionTopic::Behavior, "The initial contents of __local memory (default: poison)"),
    makeChoiceOption<&RunOptions::memory, kMemoryRules>(
        "memory", OptionTopic::Behavior, "Whether groups see each other's writes (default: coherent)"),
    LaunchOption{{"limits", "ITEMS,LOCAL,CONSTANT", OptionTopic::Behavior, Single,
                  "The device's largest group, and its bytes of local and constant memory"},
                 parseLimits,
                 serializeLimits},
    LaunchOption{
        {"assume-lockstep", "", OptionTopic::Behavior, Switch,
         "Do not report races that the lock-step of --warp orders"},
        [](Request& target, std::string_view value) { target.options.assumeLockstep = parseSwitch(value); },
        [](const Request& target) { return OptionValues{target.options.assumeLockstep ? "true" : "false"}; }},
    LaunchOption{{"checks", "KINDS", OptionTopic::Behavior, Single,
                  "all, none, or a list such as data-race,deadlock or all,not-a-number"},
                 parseChecks,
                 serializeChecks},
    LaunchOption{{"ignore", "KIND[:SCOPE]", OptionTopic::Behavior, Repeated,
                  "Count these findings instead of listing them: anywhere, in @KERNEL, FILE or FILE:LINE"},
                 parseSuppression,
                 serializeSuppressions},
    LaunchOption{
        {"suppress", "FILE", OptionTopic::Behavior, Repeated, "A file with one --ignore value on each line"},
        readSuppressions,
        [](const Request&) { return OptionValues{}; }},
    makeCountOption<&RunOptions::maxSteps, 1>("max-steps", OptionTopic::Behavior,
                                              "Loop iterations allowed to one work-item"),

    makeChoiceOption<&RunOptions::engine, kEngines>("engine", OptionTopic::Performance,
                                                    "The execution engine; never changes a result"),
    makeCountOption<&RunOptions::threads, 0, 4096>("threads", OptionTopic::Performance,
                                                   "The maximum number of threads (default: all cores)"),
};

} // namespace

FindingKind parseFindingKind(std::string_view name) {
  return kFindingKinds[getIndexByName(kFindingKinds, name, "there is no kind of finding",
                                      &FindingKindInfo::name)]
      .kind;
}

std::span<const LaunchOption> getLaunchOptions() {
  return kOptions;
}

const LaunchOption* findLaunchOption(std::string_view name) {
  const auto* found = std::ranges::find(kOptions, name, &LaunchOption::name);
  return found == kOptions.end() ? nullptr : found;
}

void setOption(LaunchRequest& request, std::string_view name, std::string_view value) {
  const LaunchOption& option =
      kOptions[getIndexByName(kOptions, name, "there is no launch option", &LaunchOption::name)];
  withErrorContext(formatFlagName(name), [&] { option.parse(request, value); });
}

void addLaunchOptions(OptionTable& table, LaunchRequest& request, std::initializer_list<OptionTopic> topics) {
  for (const LaunchOption& option : kOptions)
    if (std::ranges::count(topics, option.topic) > 0)
      table.add(option, [&option, &request](const std::string& value) { option.parse(request, value); });
}

void setOptions(LaunchRequest& request, std::span<const std::string> args) {
  using enum OptionTopic;
  OptionTable table;
  addLaunchOptions(table, request, {Launch, Build, Arguments, Behavior, Performance});
  table.parseOptions(args);
}

RunOptions withOptions(const RunOptions& options, std::span<const std::string> args) {
  LaunchRequest request{.options = options};
  setOptions(request, args);
  return request.options;
}

std::vector<std::string> serializeOptions(const LaunchRequest& request, const LaunchRequest& base) {
  OptionValues args;
  for (const LaunchOption& option : kOptions) {
    const OptionValues baseValues = option.serialize(base);
    for (const std::string& value : option.serialize(request))
      if (std::ranges::find(baseValues, value) == baseValues.end())
        args.push_back(
            fmt::format("{}{}{}", formatFlagName(option.name), option.name.size() == 1 ? "" : "=", value));
  }
  return args;
}

std::vector<std::string> serializeOptions(const RunOptions& options, const RunOptions& base) {
  return serializeOptions(LaunchRequest{.options = options}, LaunchRequest{.options = base});
}

RunOptions withDefaultPerformance(RunOptions options) {
  options.threads = 0;
  options.engine = Engine::Auto;
  return options;
}

std::string formatCommand(std::string_view command, const LaunchRequest& request,
                          std::span<const std::string> extraArgs) {
  OptionValues args{"clsim", std::string(command),
                    (request.file.starts_with('-') ? "./" : "") + request.file};
  for (std::string& arg : serializeOptions(request)) {
    // The command runs in the working directory, so its paths must not be relative to `request.directory`.
    if (const std::size_t atIndex = arg.find('@'); arg.starts_with("--arg=") && atIndex != std::string::npos)
      arg = arg.substr(0, atIndex + 1) + joinPath(request.directory, arg.substr(atIndex + 1));
    args.push_back(std::move(arg));
  }
  args.insert(args.end(), extraArgs.begin(), extraArgs.end());
  return joinShellArgs(args);
}

} // namespace clsim

// Fix-it candidates that change a memory access: make it atomic, add a bounds guard, or zero the memory
// first.
#include "core/code_lines.hpp"
#include "core/text.hpp"
#include "simulator/fixits/candidates.hpp"
#include "simulator/triage/rerun.hpp"

#include <fmt/core.h>
#include <map>

namespace clsim {
namespace {

using Kind = Statement::Kind;

/// `target += operand;`, `++target;`, `target = target | operand;` and the like.
struct CompoundUpdate {
  std::string_view target;
  char operation = '+';
  std::string_view operand; ///< Empty for `++` and `--`.
};

bool consumePrefix(std::string_view& code, std::string_view prefix) {
  const bool hasPrefix = !prefix.empty() && code.starts_with(prefix);
  code = hasPrefix ? trim(code.substr(prefix.size())) : code;
  return hasPrefix;
}

std::optional<CompoundUpdate> parseUpdate(std::string_view code) {
  if (!code.ends_with(';'))
    return std::nullopt;
  code = trim(code.substr(0, code.size() - 1));
  for (const std::string_view incrementOperator : {"++", "--"}) {
    if (std::string_view remainder = code; consumePrefix(remainder, incrementOperator))
      return CompoundUpdate{remainder, incrementOperator[0]};
    if (code.ends_with(incrementOperator) && code.find('=') == code.npos)
      return CompoundUpdate{trim(code.substr(0, code.size() - 2)), incrementOperator[0]};
  }
  constexpr std::string_view kOperations = "+-*&|^";
  const std::size_t equalsIndex = code.find('=');
  if (equalsIndex == code.npos || equalsIndex == 0)
    return std::nullopt;
  std::string_view remainder = trim(code.substr(equalsIndex + 1));
  if (kOperations.find(code[equalsIndex - 1]) != code.npos)
    return CompoundUpdate{trim(code.substr(0, equalsIndex - 1)), code[equalsIndex - 1], remainder};
  const std::string_view target = trim(code.substr(0, equalsIndex));
  // `a = a - b + c` has no single operand to subtract.
  if (consumePrefix(remainder, target) && consumePrefix(remainder, "+") &&
      remainder.find_first_of("<>&|^?=") == remainder.npos)
    return CompoundUpdate{target, '+', remainder};
  return std::nullopt;
}

std::string formatAddress(std::string_view target) {
  if (target.starts_with("(*") && target.ends_with(')'))
    target = target.substr(1, target.size() - 2);
  return target.starts_with('*') ? std::string(target.substr(1)) : fmt::format("&{}", target);
}

/// Returns the name of the first integer parameter whose value satisfies `predicate`.
template <class Predicate>
std::optional<std::string> findIntegerParameter(const Launch& launch, const Predicate& predicate,
                                                std::span<const std::string> excludedNames = {}) {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    if (const std::string& name = launch.getSignature().parameters[i].name;
        getIntegerArgument(launch, i) && predicate(*getIntegerArgument(launch, i)) &&
        std::ranges::count(excludedNames, name) == 0)
      return name;
  return std::nullopt;
}

/// Returns a condition that identifies the excess work-items, for each dimension whose true size seems to be
/// a parameter.
std::vector<std::string> makeExcessItemConditions(const Launch& launch, std::uint64_t length) {
  const NDRange& range = launch.range;
  std::vector<std::string> names;
  std::vector<std::string> conditions;
  for (unsigned d = 0; d < range.dimensions; ++d) {
    const std::uint64_t end = range.offset[d] + range.global[d];
    const auto isRoundedUp = [&](std::uint64_t size) { return size < end && size + range.local[d] > end; };
    const auto isLength = [&](std::uint64_t size) { return size == length && size < end; };
    std::optional<std::string> name = range.dimensions == 1
                                          ? findIntegerParameter(launch, isLength)
                                          : findIntegerParameter(launch, isRoundedUp, names);
    if (name)
      conditions.push_back(fmt::format("get_global_id({}) >= {}", d, names.emplace_back(*name)));
  }
  return conditions;
}

/// Returns a strided loop in which the work-items of a group together zero `length` elements.
std::string makeZeroingLoop(const NDRange& range, const std::string& length, const std::string& element) {
  std::string first = "get_local_id(0)";
  std::string stride = "get_local_size(0)";
  for (unsigned d = 1; d < range.dimensions; ++d) {
    first += fmt::format(" + {} * get_local_id({})", stride, d);
    stride += fmt::format(" * get_local_size({})", d);
  }
  return fmt::format("for (size_t cell = {}; cell < {}; cell += {}) {}[cell] = 0;", first, length, stride,
                     element);
}

/// Returns the declaration of `name` that is in scope at `use`, and the offset in it at which the name ends.
std::pair<const Statement*, std::size_t> findDeclaration(std::string_view name, const Statement& use,
                                                         const EditableSource& source) {
  for (const Statement* block = source.getParent(use); block != nullptr; block = source.getParent(*block))
    for (std::size_t i = 0; i < block->children.size(); ++i)
      if (const Statement& candidateStatement = source.getChild(*block, i);
          candidateStatement.kind == Kind::Declaration && candidateStatement.bytes.end <= use.bytes.begin)
        if (const std::size_t position = findIdentifier(source.getText(candidateStatement), name);
            position != std::string_view::npos)
          return {&candidateStatement, position + name.size()};
  return {};
}

FixItCandidates zeroLocalMemory(const FixItContext& context, const Statement& anchor, bool insertsAfter,
                                std::span<const std::string> zeroingStatements) {
  const bool isAtLineBoundary =
      insertsAfter ? context.source.endsLine(anchor) : context.source.startsLine(anchor);
  FixItCandidates candidates;
  for (const std::string& zeroingStatement : zeroingStatements) {
    const std::string code =
        zeroingStatement + context.source.getLineBreak(anchor) + "barrier(CLK_LOCAL_MEM_FENCE);";
    candidates.push_back(
        {insertsAfter ? context.source.insertAfter(anchor, code) : context.source.insertBefore(anchor, code),
         fmt::format("clear '{}' {} this {}, with '{}' and a barrier", context.finding.variable,
                     insertsAfter ? "after" : "before", isAtLineBoundary ? "line" : "statement",
                     zeroingStatement),
         anchor.startLocation});
  }
  return candidates;
}

FixItCandidates zeroLocalArgument(const FixItContext& context) {
  const Launch& launch = context.launch;
  const std::vector<Parameter>& parameters = launch.getSignature().parameters;
  const auto parameter = std::ranges::find(parameters, context.finding.variable, &Parameter::name);
  const Statement* body = context.source.findFunctionBody(launch.kernel);
  if (parameter == parameters.end() || parameter->space != AddressSpace::Local || body == nullptr ||
      body->children.empty())
    return {};
  const std::uint64_t length =
      std::get<LocalArgument>(launch.arguments[parameter - parameters.begin()]).bytes.value_or(0) /
      parameter->type->size;
  std::optional<std::string> bound =
      findIntegerParameter(launch, [&](std::uint64_t value) { return value == length; });
  if (!bound && length == launch.range.local[0])
    bound = "get_local_size(0)";
  if (!bound)
    return {};
  return zeroLocalMemory(context, context.source.getChild(*body, 0), false,
                         std::array{makeZeroingLoop(launch.range, *bound, parameter->name)});
}

} // namespace

FixItCandidates makeUpdateAtomic(const FixItContext& context) {
  static const std::map<char, std::string_view> kFunctions{
      {'+', "add"}, {'-', "sub"}, {'&', "and"}, {'|', "or"}, {'^', "xor"}};
  if (context.finding.kind != FindingKind::DataRace)
    return {};
  FixItCandidate candidate;
  for (const SourceRange& location : context.finding.locations) {
    const Statement* statement = context.source.findStatement(location);
    const std::optional<CompoundUpdate> update = statement != nullptr && statement->kind == Kind::Other
                                                     ? parseUpdate(context.source.getText(*statement))
                                                     : std::nullopt;
    // An update from other elements of the same array, as in a scan, needs an order that an atomic does not
    // give.
    if (!update || !kFunctions.contains(update->operation) ||
        findIdentifier(update->operand, context.finding.variable) != std::string_view::npos)
      continue;
    const std::string call = update->operand.empty()
                                 ? fmt::format("atomic_{}({});", update->operation == '+' ? "inc" : "dec",
                                               formatAddress(update->target))
                                 : fmt::format("atomic_{}({}, {});", kFunctions.at(update->operation),
                                               formatAddress(update->target), update->operand);
    const SourceEdit edit = EditableSource::replace(*statement, call)[0];
    if (candidate.edits.empty())
      candidate = {{edit}, fmt::format("write '{}' here", call), statement->startLocation};
    else if (std::ranges::count(candidate.edits, edit) == 0)
      candidate.edits.push_back(edit);
  }
  if (candidate.edits.size() > 1)
    candidate.message += ", and likewise for the other updates";
  return candidate.edits.empty() ? FixItCandidates() : FixItCandidates{candidate};
}

FixItCandidates addBoundsGuard(const FixItContext& context) {
  const auto& [finding, launch, source] = context;
  const std::optional<Overrun>& overrun = getDetails<BoundsDetails>(finding).overrun;
  const Statement* body = source.findFunctionBody(launch.kernel);
  const Statement* statement = source.findStatement(finding.locations.at(0));
  if (!overrun || body == nullptr || body->children.empty() || statement == nullptr)
    return {};
  const Parameter& buffer = launch.getSignature().parameters[overrun->parameter];
  const std::uint64_t length = overrun->providedBytes / buffer.type->size;
  const std::vector<std::string> conditions = makeExcessItemConditions(launch, length);
  if (conditions.empty() || buffer.space == AddressSpace::Local)
    return {};
  const std::string earlyReturn = fmt::format("if ({}) return;", join(conditions, " || "));
  const Statement& first = source.getChild(*body, 0);
  FixItCandidates candidates{
      {source.insertBefore(first, earlyReturn),
       fmt::format("put '{}' before this {}", earlyReturn, source.startsLine(first) ? "line" : "statement"),
       first.startLocation}};

  // The excess work-items may have to reach barriers, so another candidate guards only the access.
  const std::string_view access =
      getLineSuffix(launch.program.getSources(), finding.locations[0]).substr(0, finding.locations[0].length);
  const std::size_t openIndex = access.find('[');
  const std::optional<std::string> bound =
      findIntegerParameter(launch, [&](std::uint64_t value) { return value == length; });
  const std::size_t position = source.getText(*statement).find(access);
  if (!bound || openIndex == access.npos || !access.ends_with(']') || position == access.npos)
    return candidates;
  const std::string condition =
      fmt::format("{} < {}", access.substr(openIndex + 1, access.size() - openIndex - 2), *bound);
  if (finding.participants.at(0).action == "read") {
    const std::string guardedAccess = fmt::format("({} ? {} : 0)", condition, access);
    candidates.push_back(
        {{{statement->file, statement->bytes.begin + position, access.size(), guardedAccess}},
         fmt::format("read '{}' here, if 0 is the right value beyond the end", guardedAccess),
         finding.locations[0]});
  } else if (statement->kind == Kind::Other &&
             source.getParent(*statement)->kind != Kind::If) { // The new `if` would capture the `else`.
    candidates.push_back({{{statement->file, statement->bytes.begin, 0, fmt::format("if ({}) ", condition)}},
                          fmt::format("put 'if ({})' before this", condition),
                          statement->startLocation});
  }
  return candidates;
}

/// Zeroes an uninitialized variable that is used as an accumulator. For any other, zeroing would hide the
/// bug.
FixItCandidates zeroAccumulator(const FixItContext& context) {
  const auto& [finding, launch, source] = context;
  const Statement* use = source.findStatement(finding.locations.at(0));
  if (finding.kind != FindingKind::Uninitialized || use == nullptr || finding.variable.empty())
    return {};
  const std::string& name = finding.variable;
  const std::string_view code = source.getText(*use);
  const std::optional<CompoundUpdate> update = parseUpdate(code);
  const bool isAccumulated =
      update ? std::string_view("+-|^").find(update->operation) != code.npos &&
                   findIdentifier(update->target, name) != code.npos
             : std::ranges::any_of(split("_add( _inc( _sub( _or(", " "),
                                   [&](std::string_view call) { return code.find(call) != code.npos; });
  if (!isAccumulated)
    return {};
  const auto [declaration, nameEnd] = findDeclaration(name, *use, source);
  if (declaration == nullptr)
    return zeroLocalArgument(context);
  const std::string_view text = source.getText(*declaration);
  const bool isArray = trim(text.substr(nameEnd)).starts_with('[');
  if (findIdentifier(text, "local") == text.npos && findIdentifier(text, "__local") == text.npos) {
    const std::string value = isArray ? " = {0}" : " = 0";
    return {{{{declaration->file, declaration->bytes.begin + text.find_first_of(",;", nameEnd), 0, value}},
             fmt::format("declare '{}' with '{}'", name, trim(value)),
             declaration->startLocation}};
  }
  const std::array zeroingStatements{
      isArray ? makeZeroingLoop(launch.range, fmt::format("sizeof {0} / sizeof {0}[0]", name), name)
              : fmt::format("if (get_local_id(0) + get_local_id(1) + get_local_id(2) == 0) {} = 0;", name),
      makeZeroingLoop(launch.range, "sizeof " + name, fmt::format("((__local char*)&{})", name))};
  return zeroLocalMemory(context, *declaration, true, zeroingStatements);
}

} // namespace clsim

#include "simulator/request/prepared_launch.hpp"

#include "builtins/wide_integer.hpp"
#include "simulator/parsing/image_parser.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/launch_expression.hpp"
#include "simulator/request/sim_file.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

Size3 padToSize3(const std::vector<std::uint64_t>& sizes, std::uint64_t padding) {
  Size3 extents{padding, padding, padding};
  std::ranges::copy(sizes, extents.begin());
  return extents;
}

NDRange makeRange(const LaunchRequest& request, const KernelSignature& kernel) {
  if (request.global.empty())
    throw InputError("the global size is required, as in --global 64");
  for (const auto& [name, sizes] : {std::pair{"local", &request.local}, std::pair{"offset", &request.offset}})
    if (!sizes->empty() && sizes->size() != request.global.size())
      throw InputError(fmt::format("--global and --{} differ in their number of dimensions: {} and {}", name,
                                   request.global.size(), sizes->size()));
  const Size3 global = padToSize3(request.global, 1);
  return {.dimensions = static_cast<unsigned>(request.global.size()),
          .global = global,
          .local = request.local.empty()
                       ? chooseDefaultLocalSize(kernel, global, resolveDeviceModel(request.options).limits)
                       : padToSize3(request.local, 1),
          .offset = padToSize3(request.offset, 0)};
}

/// Returns the default `--arg` value of `parameter`, which must not be a pointer: a pointer's default length
/// is known only after a run.
std::string getDefaultValue(const Parameter& parameter, const NDRange& range) {
  if (parameter.kind == Parameter::Kind::Image)
    return getDefaultImageValue(parameter.imageShape, range);
  if (parameter.kind == Parameter::Kind::Sampler)
    return "nearest,clamp-to-edge";
  std::vector<std::string> numbers;
  for (const Component& part : getComponents(*parameter.type))
    numbers.push_back(getScalarInfo(part.scalar).isFloat
                          ? "1"
                          : std::to_string(std::min<Word>(range.global[0], getMaxValue(part.scalar))));
  return join(numbers, ",");
}

/// Binds an argument to each parameter of a launch.
class ArgumentBinder {
public:
  explicit ArgumentBinder(PreparedLaunch& prepared)
      : prepared_(prepared), request_(prepared.request), kernel_(prepared.launch.getSignature()) {}

  void bindAll() {
    for (const auto& value : request_.values)
      withErrorContext("--arg", [&] { return getParameterIndex(kernel_, value.first); });
    storedArguments_ = cloneStoredArguments();
    prepared_.launch.arguments.resize(kernel_.parameters.size());
    // By-value arguments are bound first, since buffer lengths may depend on them.
    for (const bool isValuePass : {true, false})
      for (std::size_t i = 0; i < kernel_.parameters.size(); ++i)
        if ((kernel_.parameters[i].kind == Parameter::Kind::Value) == isValuePass)
          prepared_.launch.arguments[i] =
              withErrorContext("--arg " + kernel_.parameters[i].name, [&] { return bindArgument(i); });
    std::ranges::sort(prepared_.defaultedIndices);
    for (const std::string& requirement : request_.requirements)
      withErrorContext("--require", [&] {
        if (!LaunchExpression(requirement, kernel_).isSatisfied(prepared_.launch.range, makeScalarLookup()))
          throw InputError(quote(requirement) + " does not hold for this launch");
      });
    withErrorContext("--read-only", [&] { restrictAccess(request_.readOnly, AccessMode::ReadOnly); });
    withErrorContext("--write-only", [&] { restrictAccess(request_.writeOnly, AccessMode::WriteOnly); });
  }

private:
  Argument bindArgument(std::size_t index) {
    const Parameter& parameter = kernel_.parameters[index];
    if (const std::string* value = request_.findValue(parameter.name))
      return splitOverrides(*value).first == "saved"
                 ? overrideStoredBuffer(index, splitOverrides(*value).second)
                 : parseArgumentValue(parameter, *value);
    if (const auto entry = request_.boundArguments.find(parameter.name);
        entry != request_.boundArguments.end())
      return entry->second;
    if (!storedArguments_.empty())
      return storedArguments_[index];
    prepared_.defaultedIndices.push_back(index);
    return makeDefaultArgument(parameter);
  }

  Argument overrideStoredBuffer(std::size_t index, std::string_view overrides) {
    const auto* buffer =
        storedArguments_.empty() ? nullptr : std::get_if<BufferArgument>(&storedArguments_[index]);
    if (buffer == nullptr || !buffer->memory)
      throw InputError("'saved' refers to a buffer of a saved run, but none is stored for this parameter");
    makeOverrideFiller(overrides, kernel_.parameters[index].type, buffer->getByteCount())(
        buffer->memory->getBytes().subspan(buffer->offset, buffer->getByteCount()));
    return *buffer;
  }

  [[nodiscard]] LaunchExpression::ArgumentLookup makeScalarLookup() const {
    return [this](const Term& term) {
      const Parameter& parameter = kernel_.parameters[term.parameter];
      const auto* value = std::get_if<ValueArgument>(&prepared_.launch.arguments[term.parameter]);
      if (value == nullptr || value->bytes.size() != parameter.type->size)
        throw InputError(fmt::format("'{}' has no value yet", parameter.name));
      return BufferView::fromBytes("", parameter.type, value->bytes)[term.index];
    };
  }

  [[nodiscard]] std::vector<Argument> cloneStoredArguments() const {
    if (request_.storedArguments.empty())
      return {};
    if (request_.storedArguments.size() != kernel_.parameters.size())
      throw InputError(fmt::format("'{}' holds {} arguments, but the kernel '{}' takes {}", request_.file,
                                   request_.storedArguments.size(), kernel_.name, kernel_.parameters.size()));
    Launch stored = prepared_.launch;
    stored.arguments = request_.storedArguments;
    return stored.clone().arguments;
  }

  [[nodiscard]] Argument makeDefaultArgument(const Parameter& parameter) const {
    if (parameter.kind != Parameter::Kind::Pointer)
      return parseArgumentValue(parameter, getDefaultValue(parameter, prepared_.launch.range));
    if (parameter.space == AddressSpace::Local)
      return LocalArgument{};
    return BufferArgument{
        Allocation::createAutoSized(getBufferSize(1, *parameter.type), makeRangeFiller(parameter.type))};
  }

  [[nodiscard]] Argument parseArgumentValue(const Parameter& parameter, std::string_view value) const {
    const ValueContext context{
        request_.directory, deriveSeed(parameter.name, request_.dataSeed), [this](std::string_view length) {
          return LaunchExpression(length, kernel_).evaluateLength(prepared_.launch.range, makeScalarLookup());
        }};
    if (isAny(value))
      throw InputError(
          "'any' is valid only in 'clsim check' and in a test of one launch; give a concrete value");
    if (parameter.kind == Parameter::Kind::Sampler)
      return parseSampler(value);
    if (value.starts_with("same:") && parameter.space != AddressSpace::Local)
      return findAliasedArgument(parameter, value.substr(5));
    if (parameter.kind == Parameter::Kind::Image)
      return parseImage(value, parameter.imageShape, context);
    if (parameter.kind == Parameter::Kind::Value)
      return ValueArgument{parseValue(value, parameter.type, context)};

    const auto [cast, text] = splitCast(value);
    const TypeRef& elementType = cast ? cast : parameter.type;
    if (text.starts_with("local:") != (parameter.space == AddressSpace::Local))
      throw InputError(parameter.space == AddressSpace::Local
                           ? "a '__local' pointer takes only a length, as in local:64"
                           : "local:N is only for a '__local' pointer");
    if (parameter.space == AddressSpace::Local)
      return LocalArgument{
          text == "local:0" ? 0 : getBufferSize(context.parseLength(text.substr(6)), *elementType)};
    return text == "null" ? BufferArgument{}
                          : BufferArgument{parseBufferInitializer(text, elementType, context).allocate()};
  }

  [[nodiscard]] Argument findAliasedArgument(const Parameter& parameter, std::string_view name) const {
    if (const auto entry = request_.boundArguments.find(name); entry != request_.boundArguments.end())
      return entry->second;
    const std::size_t index = getParameterIndex(kernel_, name);
    const std::vector<Argument>& arguments = prepared_.launch.arguments;
    if (findBuffer(arguments[index]) == nullptr || kernel_.parameters[index].kind != parameter.kind)
      throw InputError(
          fmt::format("same:NAME needs an earlier buffer of the same kind, but '{}' is not one", name));
    return arguments[index];
  }

  void restrictAccess(const std::vector<std::string>& names, AccessMode access) {
    std::vector<Argument>& arguments = prepared_.launch.arguments;
    for (const std::string& name : names) {
      const BufferArgument* namedBuffer = findBuffer(arguments[getParameterIndex(kernel_, name)]);
      if (namedBuffer == nullptr)
        throw InputError(fmt::format("'{}' is not a buffer", name));
      if (access == AccessMode::WriteOnly && std::ranges::count(request_.readOnly, name) > 0)
        throw InputError(fmt::format("'{}' cannot be both read-only and write-only", name));
      // The access mode belongs to the buffer, so it applies to every argument that aliases it.
      for (Argument& argument : arguments)
        if (BufferArgument* buffer = findBuffer(argument); buffer != nullptr &&
                                                           buffer->memory == namedBuffer->memory &&
                                                           buffer->offset == namedBuffer->offset)
          buffer->access = access;
    }
  }

  PreparedLaunch& prepared_;
  const LaunchRequest& request_;
  const KernelSignature& kernel_;
  std::vector<Argument> storedArguments_;
};

/// Returns the number of elements that cover `bytes`, and at least 1.
std::uint64_t getElementCount(std::uint64_t bytes, const Parameter& parameter) {
  return std::max<std::uint64_t>((bytes + parameter.type->size - 1) / parameter.type->size, 1);
}

} // namespace

std::size_t getParameterIndex(const KernelSignature& kernel, std::string_view name) {
  return getIndexByName(kernel.parameters, name, fmt::format("the kernel '{}' has no parameter", kernel.name),
                        &Parameter::name);
}

std::string formatDefaultValue(const Launch& launch, std::size_t index, const RunResult& result) {
  const Parameter& parameter = launch.getSignature().parameters[index];
  if (parameter.kind != Parameter::Kind::Pointer)
    return getDefaultValue(parameter, launch.range);
  if (const auto* local = std::get_if<LocalArgument>(&launch.arguments[index])) {
    const std::uint64_t inferredSize = index < result.inferredSizes.size() ? result.inferredSizes[index] : 0;
    return fmt::format("local:{}", getElementCount(local->bytes.value_or(inferredSize), parameter));
  }
  return fmt::format("range:{}",
                     getElementCount(findBuffer(launch.arguments[index])->memory->size(), parameter));
}

bool PreparedLaunch::hasAutoSizedArguments() const {
  return std::ranges::any_of(launch.arguments, clsim::isAutoSized);
}

LaunchRequest PreparedLaunch::makeExplicitRequest() const {
  LaunchRequest result = request;
  result.kernel = launch.kernel;
  result.local.assign(launch.range.local.begin(), launch.range.local.begin() + launch.range.dimensions);
  for (const std::size_t index : defaultedIndices)
    result.values.emplace_back(launch.getSignature().parameters[index].name,
                               formatDefaultValue(launch, index));
  return result;
}

Program compileRequest(const LaunchRequest& request, bool useColor) {
  std::vector<BuildRequest> units = request.getBuildRequests();
  for (BuildRequest& unit : units)
    unit.useColor = useColor;
  return Program::link(units);
}

PreparedLaunch prepareRequest(const LaunchRequest& request, const Program& program) {
  const KernelSignature& kernel = program.getKernel(request.kernel);
  PreparedLaunch prepared{request, {program.withFreshVariables(), kernel.name, makeRange(request, kernel)}};
  convertSimArguments(prepared.request, kernel);
  ArgumentBinder(prepared).bindAll();
  validateLaunch(prepared.launch, request.options);
  return prepared;
}

PreparedLaunch prepareRequest(const LaunchRequest& request) {
  return prepareRequest(request, compileRequest(request));
}

void inferBufferSizes(PreparedLaunch& prepared, const RunControl& control) {
  if (prepared.hasAutoSizedArguments())
    setInferredSizes(prepared.launch,
                     run(prepared.launch.clone(), prepared.request.options, {control}).inferredSizes);
}

} // namespace clsim

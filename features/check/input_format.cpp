#include "features/check/input_format.hpp"

#include "core/text.hpp"
#include "features/search/schedule_runner.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/launch_options.hpp"

#include <cmath>

#include <fmt/core.h>

namespace clsim {
namespace {

/// A buffer with at most this many values is replayed as an explicit list.
constexpr std::uint64_t kMaxListLength = 16;
constexpr std::uint64_t kMaxAdversarialItems = 128;

/// A value of the form `name:LENGTH` followed by `fields`.
struct Generator {
  std::string name;
  std::string fields;
};

Generator makeRandomGenerator(const Domain& domain, Real low, Real high) {
  return {"random", fmt::format(":{}:{}", domain.format(low), domain.format(high))};
}

Generator makeWideRandomGenerator(const Domain& domain, bool isMixed) {
  constexpr Real kWideFloat = 1000;
  if (domain.bounds)
    return makeRandomGenerator(domain, domain.bounds->first, domain.bounds->second);
  if (isMixed)
    return {"random"};
  return domain.isFloat() ? makeRandomGenerator(domain, -kWideFloat, kWideFloat)
                          : makeRandomGenerator(domain, domain.getMin(), domain.getMax());
}

Generator makeSmallRandomGenerator(const Domain& domain) {
  const Real low = domain.clamp(0);
  return makeRandomGenerator(domain, low, domain.bounds ? std::min(low + 4, domain.bounds->second) : 4);
}

/// Returns a `range` generator of `valueCount` distinct values, or nothing if `domain` has fewer.
std::optional<Generator> makeSortedGenerator(const Domain& domain, std::uint64_t valueCount,
                                             bool isDescending) {
  const auto stepCount = static_cast<Real>(std::max<std::uint64_t>(valueCount, 2) - 1);
  const Real low = domain.bounds ? domain.getMin() : 1;
  const Real span = domain.getMax() - low;
  // Using half of the range keeps floats in bounds despite rounding.
  const Real step = !domain.bounds     ? 1
                    : domain.isFloat() ? span / stepCount / 2
                                       : std::floor(std::min(span, 0x1p62L) / stepCount);
  if (step == 0 || step * stepCount > span)
    return std::nullopt;
  const Real start = !isDescending ? low : domain.bounds ? domain.getMax() : low + stepCount;
  return Generator{"range",
                   fmt::format(":{}:{}", domain.format(start), domain.format(isDescending ? -step : step))};
}

/// Returns the generator of the base contents of buffer `parameter`. A sorted pattern for an auto-sized
/// buffer assumes one element per work-item.
Generator makeGenerator(const InputSpace& space, const Input& input, std::size_t parameter) {
  const ArgumentSpace& argument = space.getArguments()[parameter];
  const ArgumentValues& values = input.arguments[parameter];
  const std::uint64_t elementCount = space.computeLength(input, parameter).value_or(getVolume(input.global));
  const Domain& domain = argument.domains.front();
  const bool isMixed =
      std::ranges::count(argument.domains, domain.type, &Domain::type) != std::ssize(argument.domains);
  switch (values.pattern) {
  case Pattern::Default:
    return domain.bounds ? makeWideRandomGenerator(domain, isMixed) : Generator{"range"};
  case Pattern::Fill:
    return values.fill == 0 ? Generator{"zeros"}
                            : Generator{"fill", ":" + formatNumber(ScalarValue{domain.type, values.fill})};
  case Pattern::Ascending:
  case Pattern::Descending:
    return makeSortedGenerator(domain, elementCount * argument.domains.size(),
                               values.pattern == Pattern::Descending)
        .value_or(makeWideRandomGenerator(domain, isMixed));
  case Pattern::SmallRandom:
    return makeSmallRandomGenerator(domain);
  case Pattern::WideRandom:
    break;
  }
  return makeWideRandomGenerator(domain, isMixed);
}

ValueContext makeValueContext(const InputSpace& space, std::size_t parameter) {
  return {.seed = deriveSeed(space.getKernel().parameters[parameter].name, space.getRequest().dataSeed)};
}

std::string formatAsList(const InputSpace& space, std::size_t parameter, const std::string& value) {
  const ArgumentSpace& argument = space.getArguments()[parameter];
  const BufferView view = BufferView::fromBytes(
      "", argument.element,
      parseBufferInitializer(splitCast(value).second, argument.element, makeValueContext(space, parameter))
          .toBytes());
  std::vector<std::string> numbers;
  for (std::uint64_t index = 0; index < view.size(); ++index)
    numbers.push_back(formatNumber(view[index]));
  return argument.cast + join(numbers, ",");
}

} // namespace

std::optional<std::string> formatArgument(const InputSpace& space, const Input& input, std::size_t parameter,
                                          std::optional<std::uint64_t> length) {
  const ArgumentSpace& argument = space.getArguments()[parameter];
  const ArgumentValues& values = input.arguments[parameter];
  if (argument.original && values == ArgumentValues{})
    return std::nullopt;
  std::vector<std::string> parts;
  if (!argument.isBuffer) {
    for (std::size_t part = 0; part < argument.domains.size(); ++part)
      parts.push_back(
          argument.domains[part].format(space.getValue(input, {Term::Kind::Argument, parameter, part})));
    return join(parts, ",");
  }
  length = length ? length : space.computeLength(input, parameter);
  const auto [name, fields] = makeGenerator(space, input, parameter);
  parts.push_back(
      argument.original && values.pattern == Pattern::Default
          ? "saved"
          : fmt::format("{}{}{}{}", argument.cast, name, length ? fmt::format(":{}", *length) : "", fields));
  for (const auto& [index, bits] : values.changes)
    if (!length || index < *length * argument.domains.size())
      parts.push_back(fmt::format(
          "[{}]={}", index,
          formatNumber(ScalarValue{space.getDomain({Term::Kind::Argument, parameter, index}).type, bits})));
  return parts == std::vector<std::string>{"saved"} ? std::nullopt : std::optional(join(parts, ","));
}

Allocation::Initializer makeAllocationInitializer(const InputSpace& space, std::size_t parameter,
                                                  const std::string& value) {
  return parseBufferInitializer(value, space.getArguments()[parameter].element,
                                makeValueContext(space, parameter), 1)
      .fill;
}

Real getValueAt(const InputSpace& space, const Input& input, const Term& term) {
  if (term.kind != Term::Kind::Argument || !space.getArguments()[term.parameter].isBuffer ||
      input.arguments[term.parameter].changes.contains(term.index))
    return space.getValue(input, term);
  const ArgumentSpace& argument = space.getArguments()[term.parameter];
  const Scalar type = space.getDomain(term).type;
  if (argument.original && input.arguments[term.parameter].pattern == Pattern::Default)
    return decodeReal(type, (*argument.original)[term.index].bits);
  // A shorter buffer is a prefix of a longer one, so generate only up to the requested value.
  const auto [name, fields] = makeGenerator(space, input, term.parameter);
  const BufferInitializer start =
      parseBufferInitializer(name + fields, argument.element, makeValueContext(space, term.parameter),
                             term.index / argument.domains.size() + 1);
  return decodeReal(type, BufferView::fromBytes("", argument.element, start.toBytes())[term.index].bits);
}

void setSizesAndSchedule(LaunchRequest& request, const InputSpace& space, const Input& input) {
  request.global.assign(input.global.begin(), input.global.begin() + space.getDimensionCount());
  if (space.getRequest().local.empty())
    request.local.assign(input.local.begin(), input.local.begin() + space.getDimensionCount());
  const RunOptions& userOptions = space.getRequest().options;
  request.options = input.schedule == 0 ? userOptions : getSampledSchedule(userOptions, input.schedule);
  // The adversarial schedule takes time quadratic in the work-item count.
  if (input.schedule != 0 && request.options.schedule == Schedule::Adversarial &&
      getVolume(input.global) > kMaxAdversarialItems)
    request.options.schedule = Schedule::Random;
}

LaunchRequest makeReplayRequest(const InputSpace& space, const Input& input,
                                std::span<const std::uint64_t> requiredBytes) {
  LaunchRequest request = space.getRequest();
  request.requirements.clear();
  setSizesAndSchedule(request, space, input);
  for (std::size_t i = 0; i < space.getArguments().size(); ++i) {
    const ArgumentSpace& argument = space.getArguments()[i];
    const Parameter& parameter = space.getKernel().parameters[i];
    const auto getRequiredLength = [&] {
      return std::max<std::uint64_t>((requiredBytes[i] + parameter.type->size - 1) / parameter.type->size, 1);
    };
    std::optional<std::string> value;
    if (argument.variability != Variability::Fixed) {
      const std::optional<std::uint64_t> length =
          argument.isAutoSized() ? getRequiredLength() : space.computeLength(input, i);
      value = formatArgument(space, input, i, length);
      const ArgumentValues& values = input.arguments[i];
      if (argument.isBuffer && !argument.original && *length * argument.domains.size() <= kMaxListLength &&
          (!values.changes.empty() || value->find("random") != std::string::npos))
        value = formatAsList(space, i, *value);
    } else if (parameter.space == AddressSpace::Local && request.findValue(parameter.name) == nullptr &&
               request.storedArguments.empty()) {
      value = fmt::format("local:{}", getRequiredLength());
    }
    if (value)
      setOption(request, "arg", fmt::format("{}={}", parameter.name, *value));
  }
  return request;
}

} // namespace clsim

#include "features/check/input_space.hpp"

#include "simulator/executable.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/request/sim_file.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = Term::Kind;

/// Returns the N of `zeros:N`, `any:N:LO:HI`, `local:N` and similar values; empty for others.
std::string_view getLengthField(std::string_view value) {
  const std::vector<std::string_view> fields = split(splitOverrides(splitCast(value).second).first, ":");
  return fields.size() < 2 || fields[0] == "same" || fields[0].starts_with('@') ? "" : fields[1];
}

std::vector<Domain> makeDomains(const DataType& element, std::span<const std::string_view> bounds = {}) {
  std::vector<Domain> domains;
  for (const Component& part : getComponents(element))
    domains.push_back({part.scalar, bounds.empty()
                                        ? std::nullopt
                                        : std::optional(parseBounds(bounds[0], bounds[1], part.scalar))});
  return domains;
}

void parseAny(ArgumentSpace& space, const Parameter& parameter, std::string_view value) {
  if (!space.isBuffer && parameter.kind != Parameter::Kind::Value)
    throw InputError("only a scalar, a vector, a struct or a buffer can be 'any'");
  const auto [cast, text] = splitCast(value);
  const std::vector<std::string_view> fields = split(text, ":");
  const std::size_t firstBound = space.isBuffer ? 2 : 1;
  if ((fields.size() != firstBound && fields.size() != firstBound + 2) || (cast && !space.isBuffer))
    throw InputError(space.isBuffer ? "expected any:N or any:N:LO:HI, where N is the element count"
                                    : "expected any or any:LO:HI");
  space.variability = Variability::Declared;
  space.element = cast ? cast : parameter.type;
  space.cast = cast ? cast->name + ":" : "";
  space.domains = makeDomains(*space.element, std::span(fields).subspan(firstBound));
  if (space.domains.empty())
    throw InputError(fmt::format("type '{}' has no scalar components; add a type prefix, as in uchar:any:16",
                                 space.element->name));
}

std::optional<BufferView> makeView(const Argument& argument, const TypeRef& element) {
  if (const auto* value = std::get_if<ValueArgument>(&argument);
      value != nullptr && value->bytes.size() == element->size)
    return BufferView::fromBytes("", element, value->bytes);
  const auto* buffer = std::get_if<BufferArgument>(&argument);
  if (buffer == nullptr || !buffer->memory || element->size == 0 || buffer->getByteCount() < element->size)
    return std::nullopt;
  return BufferView{.type = element,
                    .parts = getComponents(*element),
                    .bytes = buffer->memory->getBytes().subspan(buffer->offset, buffer->getByteCount()),
                    .owner = buffer->memory};
}

} // namespace

InputSpace::InputSpace(LaunchRequest request, Program program)
    : request_(std::move(request)), program_(std::move(program)),
      kernel_(program_.getKernel(request_.kernel)) {
  convertSimArguments(request_, kernel_);
  request_.kernel = kernel_.name;
  for (const auto& value : request_.values)
    withErrorContext("--arg", [&] { return getParameterIndex(kernel_, value.first); });
  const std::uint64_t maxGroupSize =
      std::min(resolveDeviceModel(request_.options).limits.groupSize, DeviceLimits{}.groupSize);
  localDomain_ = {Scalar::Long, std::pair(1, maxGroupSize + 1)};
  dimensionCount_ = program_.withInstrumentation(Instrumentation::Probing)
                        .getExecutable(kernel_.name)
                        .getModel()
                        .dimensions;
  parseRequirements();

  for (const Kind kind : {Kind::Global, Kind::Local})
    for (unsigned d = 0; d < dimensionCount_; ++d)
      if (getVariability({kind, 0, d}) != Variability::Fixed)
        variables_.push_back({kind, 0, d});
  for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const std::string& name = kernel_.parameters[i].name;
    const ArgumentSpace& argument =
        arguments_.emplace_back(withErrorContext("--arg " + name, [&] { return describeArgument(i); }));
    if (argument.length && !argument.length->getTerms().empty())
      conditions_.emplace_back(fmt::format("({}) >= 1", getLengthField(*request_.findValue(name))), kernel_);
    if (argument.variability != Variability::Fixed && argument.isBuffer)
      buffers_.push_back(i);
    else if (argument.variability != Variability::Fixed)
      for (std::size_t part = 0; part < argument.domains.size(); ++part)
        variables_.push_back({Kind::Argument, i, part});
  }
}

void InputSpace::parseRequirements() {
  for (const std::string& text : request_.requirements) {
    const LaunchExpression requirement =
        withErrorContext("--require", [&] { return LaunchExpression(text, kernel_); });
    std::ranges::move(requirement.getConjuncts(), std::back_inserter(conditions_));
    for (Term term : requirement.getTerms()) {
      hasLocalSizePriority_ = hasLocalSizePriority_ || term.kind == Kind::Local;
      term.kind = term.kind == Kind::Groups ? Kind::Global : term.kind;
      if (term.kind != Kind::Argument && term.index != Term::kAllDimensions)
        dimensionCount_ = std::max<unsigned>(dimensionCount_, term.index + 1);
      constrainedTerms_.insert(term);
    }
  }
  for (unsigned d = 0; kernel_.requiredGroupSize && d < 3; ++d)
    dimensionCount_ =
        (*kernel_.requiredGroupSize)[d] > 1 ? std::max(dimensionCount_, d + 1) : dimensionCount_;
  for (const auto* sizes : {&request_.offset, &request_.local, &request_.global})
    dimensionCount_ = sizes->empty() ? dimensionCount_ : static_cast<unsigned>(sizes->size());
  hasLocalSizePriority_ = hasLocalSizePriority_ || getVariability({Kind::Local}) == Variability::Fixed;
}

ArgumentSpace InputSpace::describeArgument(std::size_t index) const {
  const Parameter& parameter = kernel_.parameters[index];
  const bool isValue = parameter.kind == Parameter::Kind::Value;
  ArgumentSpace space{.isBuffer = parameter.kind == Parameter::Kind::Pointer &&
                                  parameter.space != AddressSpace::Local,
                      .element = parameter.type};
  const std::string* value = request_.findValue(parameter.name);
  if (value != nullptr && parameter.kind == Parameter::Kind::Pointer && !getLengthField(*value).empty())
    space.length.emplace(getLengthField(*value), kernel_);
  if (value != nullptr && isAny(*value)) {
    parseAny(space, parameter, *value);
    return space;
  }
  if (!isValue && !space.isBuffer)
    return space;
  space.domains = makeDomains(*parameter.type);
  if (value != nullptr && isValue) {
    const ValueContext context{request_.directory, deriveSeed(parameter.name, request_.dataSeed)};
    space.original = makeView(ValueArgument{parseValue(*value, parameter.type, context)}, parameter.type);
  } else if (const auto bound = request_.boundArguments.find(parameter.name);
             bound != request_.boundArguments.end()) {
    space.original = makeView(bound->second, parameter.type);
  } else if (value == nullptr && !space.domains.empty()) {
    const bool isStored = index < request_.storedArguments.size();
    space.original = isStored ? makeView(request_.storedArguments[index], parameter.type) : std::nullopt;
    space.variability = isStored && !space.original ? Variability::Fixed : Variability::Defaulted;
  }
  return space;
}

bool InputSpace::canVarySchedule() const {
  return !request_.options.schedule && request_.options.choices.empty();
}

Variability InputSpace::getVariability(const Term& term) const {
  if (term.kind == Kind::Argument) {
    const Variability variability = arguments_[term.parameter].variability;
    return variability == Variability::Defaulted && constrainedTerms_.contains(term) ? Variability::Declared
                                                                                     : variability;
  }
  if (term.kind == Kind::Local)
    return request_.local.empty() && !kernel_.requiredGroupSize ? Variability::Declared : Variability::Fixed;
  if (!request_.global.empty())
    return Variability::Fixed;
  return constrainedTerms_.contains(term) ||
                 constrainedTerms_.contains({Kind::Global, 0, Term::kAllDimensions})
             ? Variability::Declared
             : Variability::Defaulted;
}

const Domain& InputSpace::getDomain(const Term& term) const {
  if (term.kind != Kind::Argument)
    return term.kind == Kind::Local ? localDomain_ : globalDomain_;
  const std::vector<Domain>& domains = arguments_[term.parameter].domains;
  return domains[term.index % domains.size()];
}

std::string InputSpace::getName(const Term& term) const {
  if (term.kind != Kind::Argument)
    return fmt::format("{}{}", term.kind == Kind::Local ? "local" : "global",
                       dimensionCount_ == 1 ? "" : std::string{'.', "xyz"[term.index]});
  const Parameter& parameter = kernel_.parameters[term.parameter];
  return parameter.name +
         (arguments_[term.parameter].isBuffer ? "" : getComponents(*parameter.type)[term.index].path);
}

std::vector<Term> InputSpace::findVariables(const LaunchExpression& expression) const {
  const std::vector<Term> terms = expression.getTerms();
  std::vector<Term> result;
  std::ranges::copy_if(variables_, std::back_inserter(result), [&](const Term& variable) {
    return std::ranges::any_of(terms, [&](const Term& term) {
      if (term.kind == Kind::Argument || variable.kind == Kind::Argument)
        return term == variable;
      return (term.kind == variable.kind || term.kind == Kind::Groups) &&
             (term.index == variable.index || term.index == Term::kAllDimensions);
    });
  });
  return result;
}

/// Returns the default global size in `dimension`: 64, 8x8 or 4x4x4 work-items. If the local size has
/// priority, it is rounded up to at least two groups.
std::uint64_t InputSpace::getDefaultGlobal(const Input& input, unsigned dimension) const {
  const std::uint64_t minSize = std::uint64_t{1} << (6 / dimensionCount_);
  const std::uint64_t local = input.local[dimension];
  return hasLocalSizePriority_ ? std::max<std::uint64_t>((minSize + local - 1) / local, 2) * local : minSize;
}

Input InputSpace::makeDefaultInput() const {
  Input input{.local = kernel_.requiredGroupSize.value_or(Size3{1, 1, 1}),
              .arguments = std::vector<ArgumentValues>(arguments_.size())};
  std::ranges::copy(request_.local, input.local.begin());
  for (unsigned d = 0; d < dimensionCount_; ++d)
    input.global[d] = request_.global.empty() ? getDefaultGlobal(input, d) : request_.global[d];
  if (request_.local.empty())
    input.local = chooseDefaultLocalSize(kernel_, input.global, resolveDeviceModel(request_.options).limits);
  return input;
}

NDRange InputSpace::getRange(const Input& input) const {
  return {.dimensions = dimensionCount_, .global = input.global, .local = input.local};
}

LaunchExpression::ArgumentLookup InputSpace::getScalars(const Input& input) const {
  return [this, &input](const Term& term) {
    const Domain unbounded{getDomain(term).type};
    return ScalarValue{unbounded.type, unbounded.encode(getValue(input, term)).value_or(0)};
  };
}

bool InputSpace::isSatisfied(const LaunchExpression& expression, const Input& input) const {
  return expression.isSatisfied(getRange(input), getScalars(input));
}

std::optional<std::uint64_t> InputSpace::computeLength(const Input& input, std::size_t parameter) const {
  const ArgumentSpace& argument = arguments_[parameter];
  if (argument.length)
    return argument.length->evaluateLength(getRange(input), getScalars(input));
  return argument.original ? std::optional(argument.original->elements()) : std::nullopt;
}

Real InputSpace::getDefaultScalar(const Input& input, const Term& term) const {
  const Domain& domain = getDomain(term);
  if (const std::optional<BufferView>& original = arguments_[term.parameter].original)
    return decodeReal(domain.type, (*original)[term.index].bits);
  return domain.clamp(domain.isFloat() ? 1 : static_cast<Real>(input.global[0]));
}

Real InputSpace::getValue(const Input& input, const Term& term) const {
  if (term.kind != Kind::Argument)
    return static_cast<Real>((term.kind == Kind::Local ? input.local : input.global)[term.index]);
  const std::map<std::uint64_t, Word>& changes = input.arguments[term.parameter].changes;
  const auto changed = changes.find(term.index);
  return changed != changes.end() ? decodeReal(getDomain(term).type, changed->second)
                                  : getDefaultScalar(input, term);
}

bool InputSpace::setValue(Input& input, const Term& term, Real value) const {
  const std::optional<Word> bits = getDomain(term).encode(value);
  if (bits && term.kind == Kind::Argument)
    input.arguments[term.parameter].changes[term.index] = *bits;
  else if (bits)
    (term.kind == Kind::Local ? input.local : input.global)[term.index] = *bits;
  return bits.has_value();
}

void InputSpace::resetValue(Input& input, const Term& term) const {
  if (term.kind == Kind::Global)
    input.global[term.index] = getDefaultGlobal(input, term.index);
  else if (arguments_[term.parameter].isBuffer)
    input.arguments[term.parameter] = {};
  else
    input.arguments[term.parameter].changes.erase(term.index);
}

std::vector<Term> InputSpace::findNonDefaultTerms(const Input& input) const {
  std::vector<Term> nonDefaultTerms;
  for (const Term& term : variables_)
    if (getVariability(term) == Variability::Defaulted &&
        (term.kind == Kind::Global ? input.global[term.index] != getDefaultGlobal(input, term.index)
                                   : input.arguments[term.parameter].changes.contains(term.index)))
      nonDefaultTerms.push_back(term);
  for (const std::size_t buffer : buffers_)
    if (arguments_[buffer].variability == Variability::Defaulted &&
        input.arguments[buffer] != ArgumentValues{})
      nonDefaultTerms.push_back({Kind::Argument, buffer});
  return nonDefaultTerms;
}

} // namespace clsim

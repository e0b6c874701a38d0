#include "features/debugger/evaluator.hpp"

#include "core/pointer.hpp"
#include "simulator/expressions/operators.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

using TypeKind = DataType::Kind;

/// The result of a subexpression: an lvalue at `address` that has not been read yet, or the `lanes` of an
/// rvalue.
struct Operand {
  TypeRef type;
  std::optional<Word> address;
  std::vector<ScalarValue> lanes;
  TypeRef pointee; ///< The element type of a pointer or an array; null if it is unknown.
};

Operand makeScalarOperand(const ScalarValue& number) {
  return {.type = makeScalarType(number.scalar), .lanes = {number}};
}

Operand makePointerOperand(const ScalarValue& address, TypeRef pointee) {
  static const TypeRef kPointer = std::make_shared<DataType>(
      DataType{.kind = TypeKind::Pointer, .name = "pointer", .size = 8, .scalar = Scalar::ULong});
  return {.type = kPointer, .lanes = {address}, .pointee = std::move(pointee)};
}

bool isPointerOrArray(const Operand& operand) {
  return operand.type->kind == TypeKind::Pointer || operand.type->kind == TypeKind::Array;
}

/// Returns the lanes that `name` (`xy`, `s01`, `lo`...) selects from a vector of `laneCount` lanes; empty if
/// it is no swizzle.
std::vector<std::size_t> parseSwizzle(std::string_view name, std::size_t laneCount) {
  const std::size_t half = std::bit_ceil(laneCount) / 2;
  std::vector<std::size_t> lanes;
  if (name == "lo" || name == "hi" || name == "even" || name == "odd") {
    for (std::size_t i = 0; i < half; ++i)
      lanes.push_back(name == "lo" ? i : name == "hi" ? half + i : 2 * i + (name == "odd" ? 1 : 0));
    return lanes;
  }
  const bool isNumbered = name[0] == 's' || name[0] == 'S';
  const std::string_view letters = isNumbered ? "0123456789abcdef" : name[0] < 'w' ? "rgba" : "xyzw";
  for (const char letter : name.substr(isNumbered ? 1 : 0))
    lanes.push_back(letters.find(static_cast<char>(std::tolower(static_cast<unsigned char>(letter)))));
  return std::ranges::all_of(lanes, [&](std::size_t lane) { return lane < laneCount; })
             ? lanes
             : std::vector<std::size_t>{};
}

/// Finds the field `name` of `record`, also inside anonymous structs and unions.
std::optional<DataType::Field> findField(const DataType& record, std::string_view name) {
  for (const DataType::Field& field : record.fields) {
    if (field.name == name)
      return field;
    if (auto inner = field.name.empty() ? findField(*field.type, name) : std::nullopt) {
      inner->offset += field.offset;
      return inner;
    }
  }
  return std::nullopt;
}

class Evaluator {
public:
  Evaluator(const Recording& recording, const FrameContext& context)
      : recording_(recording), objects_(recording.getObjects()), context_(context) {}

  Operand operator()(const Expression& expression) const {
    using enum Expression::Kind;
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
    case Number:
      return makeScalarOperand(expression.number);
    case Name:
      return lookUpName(expression.text);
    case Call:
      return evaluateCall(expression.text, toScalar(operands[0]));
    case Member:
      return evaluateMember((*this)(operands[0]), expression.text);
    case Unary:
      return evaluateUnary(expression.text, (*this)(operands[0]));
    case Binary:
      return evaluateBinary(expression.text, operands[0], operands[1]);
    case Conditional: {
      const auto condition = toScalar(operands[0]);
      return condition.poison ? makeScalarOperand(condition)
                              : (*this)(operands[condition.real() != 0 ? 1 : 2]);
    }
    default:
      return evaluateCast(expression, toScalar(operands[0]));
    }
  }

  [[nodiscard]] ScalarValue toScalar(const Expression& expression) const {
    return toScalar((*this)(expression));
  }

  [[nodiscard]] ScalarValue toScalar(const Operand& operand) const {
    const DataType& type = *operand.type;
    if (type.kind == TypeKind::Array && operand.address)
      return {Scalar::ULong, *operand.address};
    if (type.kind != TypeKind::Scalar && type.kind != TypeKind::Pointer)
      throw InputError(fmt::format("expected a scalar, but the value has type {}; select one of its members",
                                   quote(type.name)));
    return makeReader(operand)(0, type.scalar);
  }

  [[nodiscard]] ScalarReader makeReader(const Operand& operand) const {
    if (!operand.address)
      return [lanes = operand.lanes](Word offset, Scalar scalar) {
        return lanes[offset / getScalarInfo(scalar).bytes];
      };
    const Extent extent = objects_.resolveExtent(*operand.address, operand.type->size);
    if (objects_[extent.object].space == AddressSpace::Local &&
        !recording_.getFilter().includesGroup(context_.item.group))
      throw InputError("this work-group's local memory was not recorded");
    return recording_.makeMemoryReader(objects_.locate(context_.item, extent), context_.eventIndex);
  }

  /// Returns the buffer or array whose first element `operand` points to, if any.
  [[nodiscard]] std::optional<Operand> findPointeeArray(const Operand& operand) const {
    if (operand.type->kind != TypeKind::Pointer || !operand.address)
      return std::nullopt;
    const ScalarValue address = toScalar(operand);
    const DebugObject* object = objects_.find(getObjectId(address.bits));
    if (address.poison || object == nullptr || getObjectOffset(address.bits) != 0 || !object->type->element ||
        !operand.pointee || operand.pointee->name != object->type->element->name)
      return std::nullopt;
    return makeLvalue(address.bits, object->type);
  }

private:
  [[nodiscard]] Operand makeLvalue(Word address, const TypeRef& type) const {
    return {.type = type,
            .address = address,
            .pointee = type->element ? type->element : objects_.getPointeeType(*type)};
  }

  [[nodiscard]] Operand lookUpName(const std::string& name) const {
    std::vector<std::string> knownNames;
    for (const Symbols::Variable* variable : getVisibleVariables(recording_, context_)) {
      if (variable->name == name)
        return makeLvalue(makePointer(variable->object), variable->type);
      knownNames.push_back(variable->name);
    }
    // The kernel's buffers and `__local` variables are visible in every frame.
    const std::vector<MemoryObject>& objects = recording_.getKernel().objects;
    for (std::size_t index = objects.size(); --index > 0;) {
      const auto id = static_cast<ObjectId>(index);
      if (objects[id].space != AddressSpace::Private && objects[id].name == name)
        return makeLvalue(makePointer(id), objects_[id].type);
      if (objects[id].space != AddressSpace::Private && std::ranges::count(knownNames, objects[id].name) == 0)
        knownNames.push_back(objects[id].name);
    }
    if (name == "true" || name == "false" || name == "NULL")
      return makeScalarOperand(makeBoolean(name == "true"));
    if (!recording_.findLineEvent(context_.item, context_.eventIndex))
      throw InputError(recording_.getFilter().includesGroup(context_.item.group)
                           ? "this work-item has not started"
                           : "this work-item was not recorded");
    throw InputError(fmt::format("there is no {} here{}", quote(name),
                                 knownNames.empty() ? "" : "; " + suggestAlternatives(name, knownNames)));
  }

  [[nodiscard]] Operand evaluateCall(const std::string& name, const ScalarValue& argument) const {
    const NDRange& range = recording_.getRange();
    const ItemId item = context_.item;
    const std::vector<std::string> names = {"get_global_id",     "get_local_id",    "get_group_id",
                                            "get_global_offset", "get_global_size", "get_local_size",
                                            "get_num_groups"};
    const std::array values = {range.getGlobalId(item),
                               range.getLocalId(item),
                               range.getGroupCoordinates(item.group),
                               range.offset,
                               range.global,
                               range.getGroupSize(item.group),
                               range.getGroupCounts()};
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      throw InputError(
          fmt::format("the debugger cannot call {}; {}", quote(name), suggestAlternatives(name, names)));
    const Word dimension = convertScalar(argument, Scalar::UInt).bits;
    if (dimension > 2)
      throw InputError(fmt::format("the dimension must be 0, 1 or 2, not {}", dimension));
    return makeScalarOperand({Scalar::ULong, values[found - names.begin()][dimension], argument.poison});
  }

  [[nodiscard]] Operand evaluateMember(const Operand& aggregate, const std::string& name) const {
    const DataType& type = *aggregate.type;
    if (const auto field = findField(type, name); field && aggregate.address)
      return makeLvalue(*aggregate.address + field->offset, field->type);
    const std::vector<std::size_t> lanes = parseSwizzle(name, type.kind == TypeKind::Vector ? type.count : 0);
    if (type.kind != TypeKind::Vector || lanes.empty())
      throw InputError(fmt::format("{} has no member {}{}", quote(type.name), quote(name),
                                   type.kind == TypeKind::Pointer ? "; write '->'" : ""));
    const Word laneBytes = getScalarInfo(type.scalar).bytes;
    if (lanes.size() == 1 && aggregate.address)
      return makeLvalue(*aggregate.address + lanes[0] * laneBytes, makeScalarType(type.scalar));
    Operand result{.type = lanes.size() == 1 ? makeScalarType(type.scalar)
                                             : makeVectorType(type.scalar, lanes.size())};
    for (const std::size_t lane : lanes)
      result.lanes.push_back(getLane(aggregate, lane));
    return result;
  }

  [[nodiscard]] ScalarValue getLane(const Operand& operand, std::size_t lane) const {
    const DataType& type = *operand.type;
    if (type.kind != TypeKind::Vector)
      return toScalar(operand);
    return lane < type.count ? makeReader(operand)(lane * getScalarInfo(type.scalar).bytes, type.scalar)
                             : ScalarValue{type.scalar, 0, true};
  }

  [[nodiscard]] static const TypeRef& getPointeeType(const Operand& operand) {
    if (!isPointerOrArray(operand))
      throw InputError(fmt::format("{} is not a pointer or an array", quote(operand.type->name)));
    if (!operand.pointee || operand.pointee->kind == TypeKind::Void)
      throw InputError("the pointee type is unknown; cast the pointer, as in '(int*)p'");
    return operand.pointee;
  }

  [[nodiscard]] Operand dereference(const Operand& operand) const {
    const TypeRef& type = getPointeeType(operand);
    const ScalarValue address = toScalar(operand);
    if (address.poison)
      throw InputError("the address is uninitialized");
    return makeLvalue(address.bits, type);
  }

  [[nodiscard]] Operand evaluateUnary(std::string_view operation, const Operand& operand) const {
    if (operation == "*")
      return dereference(operand);
    if (operation != "&")
      return makeScalarOperand(applyUnary(operation, toScalar(operand)));
    if (!operand.address)
      throw InputError("a computed value has no address");
    return makePointerOperand({Scalar::ULong, *operand.address}, operand.type);
  }

  [[nodiscard]] ScalarValue toIndex(const Operand& operand) const {
    const ScalarValue index = toScalar(operand);
    if (getScalarInfo(index.scalar).isFloat || isPointerOrArray(operand))
      throw InputError("an index or a count must be an integer");
    return convertScalar(index, Scalar::Long);
  }

  [[nodiscard]] Operand evaluatePointerArithmetic(std::string_view operation, const Operand& base,
                                                  const Operand& offsetOperand) const {
    const ScalarValue stride{Scalar::Long, getPointeeType(base)->size};
    if (operation == "-" && isPointerOrArray(offsetOperand))
      return makeScalarOperand(applyBinary(
          "/", convertScalar(applyBinary("-", toScalar(base), toScalar(offsetOperand)), Scalar::Long),
          stride));
    const ScalarValue start = toScalar(base);
    const ScalarValue result =
        applyBinary(operation, start, applyBinary("*", toIndex(offsetOperand), stride));
    if (!result.poison && getObjectId(result.bits) != getObjectId(start.bits))
      throw InputError("the resulting address is outside the pointer's buffer or variable");
    return makePointerOperand(result, base.pointee);
  }

  /// Evaluates `first@count`: as in gdb, the array of `count` elements that starts at `first`.
  [[nodiscard]] Operand evaluateRepeat(const Operand& first, const ScalarValue& count) const {
    if (!first.address || count.poison || count.bits == 0 || count.bits > UINT32_MAX)
      throw InputError("'@' needs an element on its left, and a positive count on its right");
    return makeLvalue(*first.address, makeArrayType(first.type, count.bits));
  }

  [[nodiscard]] Operand evaluateLogical(bool isOr, const Expression& left, const Expression& right) const {
    const ScalarValue first = toScalar(left);
    if (!first.poison && (first.real() != 0) == isOr)
      return makeScalarOperand(makeBoolean(isOr));
    const ScalarValue second = toScalar(right);
    return makeScalarOperand(makeBoolean(second.real() != 0, first.poison || second.poison));
  }

  [[nodiscard]] Operand evaluateBinary(std::string_view operation, const Expression& first,
                                       const Expression& second) const {
    if (operation == "&&" || operation == "||")
      return evaluateLogical(operation == "||", first, second);
    const Operand left = (*this)(first);
    const Operand right = (*this)(second);
    if (operation == "[")
      return dereference(evaluatePointerArithmetic("+", left, right));
    if (operation == "@")
      return evaluateRepeat(left, toIndex(right));
    if (isPointerOrArray(left) && (operation == "+" || operation == "-"))
      return evaluatePointerArithmetic(operation, left, right);
    if (isPointerOrArray(right) && operation == "+")
      return evaluatePointerArithmetic(operation, right, left);
    return makeScalarOperand(applyBinary(operation, toScalar(left), toScalar(right)));
  }

  [[nodiscard]] static Operand evaluateCast(const Expression& expression, const ScalarValue& value) {
    if (expression.isPointerCast)
      return makePointerOperand(convertScalar(value, Scalar::ULong), expression.type);
    return {.type = expression.type,
            .lanes = std::vector<ScalarValue>(expression.type->count,
                                              convertScalar(value, expression.type->scalar))};
  }

  const Recording& recording_;
  const ObjectTable& objects_;
  FrameContext context_;
};

} // namespace

std::string evaluateToText(const Recording& recording, const FrameContext& context,
                           const Expression& expression, bool hexadecimal) {
  const Evaluator evaluator(recording, context);
  const ObjectTable& objects = recording.getObjects();
  const auto formatOperand = [&](const Operand& operand) {
    return objects.formatValue(*operand.type, evaluator.makeReader(operand), hexadecimal);
  };
  const Operand result = evaluator(expression);
  if (result.type->kind != TypeKind::Pointer)
    return formatOperand(result);
  const std::optional<Operand> array = evaluator.findPointeeArray(result);
  return objects.formatPointer(evaluator.toScalar(result), result.pointee) +
         (array ? " -> " + formatOperand(*array) : "");
}

bool evaluateCondition(const Recording& recording, const FrameContext& context, const Expression& condition) {
  const ScalarValue value = Evaluator(recording, context).toScalar(condition);
  return !value.poison && value.real() != 0;
}

Extent evaluateExtent(const Recording& recording, const FrameContext& context, const Expression& expression) {
  const Evaluator evaluator(recording, context);
  Operand result = evaluator(expression);
  if (const std::optional<Operand> array = evaluator.findPointeeArray(result);
      array && array->address && recording.getObjects()[getObjectId(*array->address)].name == expression.text)
    result = *array;
  if (!result.address)
    throw InputError("the command needs a variable or an element, not a computed value");
  return recording.getObjects().resolveExtent(*result.address, result.type->size);
}

std::vector<const Symbols::Variable*> getVisibleVariables(const Recording& recording,
                                                          const FrameContext& context) {
  const std::optional<EventIndex> lineEvent = recording.findLineEvent(context.item, context.eventIndex);
  if (!lineEvent)
    return {};
  const Symbols& symbols = recording.getSymbols();
  const std::size_t frame = std::min(context.frame, recording.getFrames(*lineEvent).size() - 1);
  const SourceRange& location = recording.getSite(*lineEvent).stack[frame].where;
  std::vector<const Symbols::Variable*> variables;
  for (ScopeId scope = recording.getFrames(*lineEvent)[frame].scope; scope != kNoScope;
       scope = symbols.parentScopes[scope])
    for (const Symbols::Variable& variable : symbols.variables)
      if (variable.scope == scope &&
          (variable.declaration.line <= location.line || variable.declaration.file != location.file) &&
          std::ranges::count(variables, variable.name, &Symbols::Variable::name) == 0)
        variables.push_back(&variable);
  return variables;
}

} // namespace clsim::debugger

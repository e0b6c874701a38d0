#include "features/debugger/objects.hpp"

#include "core/format.hpp"
#include "core/pointer.hpp"
#include "core/symbols.hpp"
#include "simulator/executable.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

constexpr std::uint64_t kMaxPrintedElementCount = 64;

void setAllocation(DebugObject& object, const Allocation& allocation) {
  object.allocation = &allocation;
  object.initialBytes = allocation.getBytes();
}

void bindArgument(DebugObject& object, const Argument& argument) {
  std::uint64_t byteCount = 0;
  if (const auto* value = std::get_if<ValueArgument>(&argument)) {
    object.initialBytes = value->bytes;
    return;
  }
  if (const auto* local = std::get_if<LocalArgument>(&argument)) {
    byteCount = local->bytes.value_or(0);
  } else if (const BufferArgument* buffer = findBuffer(argument); buffer != nullptr && buffer->memory) {
    setAllocation(object, *buffer->memory);
    object.storageOffset = buffer->offset;
    byteCount = buffer->getByteCount();
  }
  const bool isTyped = object.type && object.type->kind != DataType::Kind::Void && object.type->size != 0 &&
                       !std::holds_alternative<ImageArgument>(argument);
  const TypeRef element = isTyped ? object.type : makeScalarType(Scalar::UChar);
  object.type = makeArrayType(element, byteCount / element->size);
}

/// Returns the type of the subobject of `type` that occupies exactly `size` bytes at `offset`, or null.
TypeRef findSubobjectType(const TypeRef& type, std::uint64_t offset, std::uint64_t size) {
  if (type->kind == DataType::Kind::Array && type->element->size != 0) {
    const std::uint64_t stride = type->element->size;
    if (offset % stride + size <= stride)
      return findSubobjectType(type->element, offset % stride, size);
    return offset % stride == 0 && size % stride == 0 ? makeArrayType(type->element, size / stride) : nullptr;
  }
  if (offset == 0 && size == type->size)
    return type;
  if (const unsigned laneBytes = getScalarInfo(type->scalar).bytes;
      type->kind == DataType::Kind::Vector && size % laneBytes == 0)
    return size == laneBytes ? makeScalarType(type->scalar) : makeVectorType(type->scalar, size / laneBytes);
  for (const DataType::Field& field : type->fields)
    if (offset >= field.offset && offset + size <= field.offset + field.type->size)
      return findSubobjectType(field.type, offset - field.offset, size);
  return nullptr;
}

} // namespace

ObjectTable::ObjectTable(const Launch& launch, const KernelModel& kernel) : kernel_(kernel) {
  const std::vector<std::shared_ptr<Allocation>>& variables = launch.program.getVariables().allocations;
  std::map<const Allocation*, ObjectId> owners;
  for (std::size_t index = 1; index < kernel.objects.size(); ++index) {
    const auto id = static_cast<ObjectId>(index);
    const MemoryObject& source = kernel.objects[id];
    DebugObject& object = objects_[id] = {source.name, source.space, source.type, id};
    if (source.parameterIndex)
      bindArgument(object, launch.arguments[*source.parameterIndex]);
    else if (index <= variables.size())
      setAllocation(object, *variables[index - 1]);
    if (object.allocation != nullptr)
      object.storage = owners.try_emplace(object.allocation, id).first->second;
  }
  for (const Symbols::Variable& variable : kernel.symbols->variables)
    objects_[variable.object] = {variable.name, AddressSpace::Private, variable.type, variable.object};
}

const DebugObject* ObjectTable::find(ObjectId id) const {
  const auto found = objects_.find(id);
  return found != objects_.end() ? &found->second : nullptr;
}

MemoryLocation ObjectTable::locate(ItemId item, const Extent& extent) const {
  const DebugObject& object = objects_.at(extent.object);
  const ItemId owner = object.space == AddressSpace::Private ? item
                       : object.space == AddressSpace::Local ? ItemId{item.group}
                                                             : ItemId{};
  return {owner, object.storage, object.storageOffset + extent.offset, extent.size};
}

Extent ObjectTable::resolveExtent(Word pointer, std::uint64_t size) const {
  const DebugObject* object = find(getObjectId(pointer));
  if (object == nullptr)
    throw InputError(pointer == 0 ? "the pointer is null" : "the pointer belongs to no buffer or variable");
  const DataType& type = *object->type;
  const std::uint64_t offset = getObjectOffset(pointer);
  if (offset > type.size || size > type.size - offset)
    throw InputError(
        fmt::format("the address is outside {}, which has {}", quote(object->name),
                    type.element ? formatCount(type.count, "element") : formatCount(type.size, "byte")));
  return {getObjectId(pointer), static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)};
}

std::string ObjectTable::formatName(const Extent& extent) const {
  const DebugObject& object = objects_.at(extent.object);
  if (object.name.empty())
    return "a temporary";
  const TypeRef& element = object.type->element;
  const bool spansElements = element && extent.size > element->size;
  if (extent.size == object.type->size && (!element || spansElements))
    return object.name;
  const std::string first = object.name + getMemberPath(*object.type, extent.offset, extent.size);
  return spansElements ? fmt::format("{}@{}", first, extent.size / std::max<Word>(element->size, 1)) : first;
}

TypeRef ObjectTable::getType(const Extent& extent) const {
  const TypeRef part = findSubobjectType(objects_.at(extent.object).type, extent.offset, extent.size);
  return part && part->kind != DataType::Kind::Opaque
             ? part
             : makeArrayType(makeScalarType(Scalar::UChar), extent.size);
}

TypeRef ObjectTable::getPointeeType(const DataType& pointer) const {
  const auto found = kernel_.symbols->pointeeTypes.find(&pointer);
  return found != kernel_.symbols->pointeeTypes.end() ? found->second : nullptr;
}

std::string ObjectTable::formatPointer(const ScalarValue& pointer, const TypeRef& pointee) const {
  if (pointer.poison || pointer.bits == 0)
    return pointer.poison ? "?" : "NULL";
  const DebugObject* object = find(getObjectId(pointer.bits));
  if (object == nullptr)
    return fmt::format("{:#x}", pointer.bits);
  return fmt::format("&{}{}", object->name.empty() ? "(a temporary)" : object->name,
                     getMemberPath(*object->type, static_cast<std::int64_t>(getObjectOffset(pointer.bits)),
                                   pointee ? pointee->size : 1));
}

std::string ObjectTable::formatValue(const DataType& type, const ScalarReader& read, bool hexadecimal) const {
  std::vector<std::string> parts;
  const auto formatPart = [&](const DataType& part, std::uint64_t start) {
    return formatValue(
        part, [&](std::uint64_t offset, Scalar scalar) { return read(start + offset, scalar); }, hexadecimal);
  };
  switch (type.kind) {
  case DataType::Kind::Scalar: {
    const ScalarValue number = read(0, type.scalar);
    return hexadecimal && !number.poison ? fmt::format("{:#x}", number.bits) : formatNumber(number);
  }
  case DataType::Kind::Pointer:
    return formatPointer(read(0, Scalar::ULong), getPointeeType(type));
  case DataType::Kind::Vector:
    for (std::uint64_t lane = 0; lane < type.count; ++lane)
      parts.push_back(formatPart(*makeScalarType(type.scalar), lane * getScalarInfo(type.scalar).bytes));
    return "(" + join(parts, ", ") + ")";
  case DataType::Kind::Array:
    for (std::uint64_t i = 0; i < std::min(type.count, kMaxPrintedElementCount); ++i)
      parts.push_back(formatPart(*type.element, i * type.element->size));
    if (type.count > kMaxPrintedElementCount)
      parts.push_back(fmt::format("... {} more", type.count - kMaxPrintedElementCount));
    return "{" + join(parts, ", ") + "}";
  case DataType::Kind::Struct:
  case DataType::Kind::Union:
    for (const DataType::Field& field : type.fields)
      parts.push_back((field.name.empty() ? "" : field.name + " = ") + formatPart(*field.type, field.offset));
    return "{" + join(parts, ", ") + "}";
  default:
    return "<" + type.name + ">";
  }
}

} // namespace clsim::debugger

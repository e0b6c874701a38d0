#include "core/data_type.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = DataType::Kind;

std::string formatLaneSelector(const DataType& vector, std::uint64_t lane) {
  return vector.count <= 4 ? fmt::format(".{}", "xyzw"[lane]) : fmt::format(".s{:x}", lane);
}

std::string formatFieldSelector(const DataType::Field& field) {
  return field.name.empty() ? "" : "." + field.name;
}

void collectComponents(const DataType& type, std::uint64_t offset, const std::string& path,
                       std::vector<Component>& components) {
  switch (type.kind) {
  case Kind::Vector:
    for (std::uint64_t lane = 0; lane < type.count; ++lane)
      components.push_back({offset + lane * getScalarInfo(type.scalar).bytes, type.scalar,
                            path + formatLaneSelector(type, lane)});
    break;
  case Kind::Array:
    for (std::uint64_t i = 0; i < type.count; ++i)
      collectComponents(*type.element, offset + i * type.element->size, fmt::format("{}[{}]", path, i),
                        components);
    break;
  case Kind::Struct:
    for (const DataType::Field& field : type.fields)
      collectComponents(*field.type, offset + field.offset, path + formatFieldSelector(field), components);
    break;
  case Kind::Union:
    if (!type.fields.empty()) {
      const auto& largest = *std::ranges::max_element(type.fields, {}, [](auto& f) { return f.type->size; });
      collectComponents(*largest.type, offset, path + formatFieldSelector(largest), components);
    }
    break;
  default:
    components.push_back({offset, type.scalar, path});
  }
}

} // namespace

TypeRef makeScalarType(Scalar scalar) {
  return std::make_shared<DataType>(DataType{.kind = Kind::Scalar,
                                             .name = std::string(getScalarInfo(scalar).name),
                                             .size = getScalarInfo(scalar).bytes,
                                             .scalar = scalar});
}

TypeRef makeVectorType(Scalar scalar, unsigned laneCount) {
  return std::make_shared<DataType>(
      DataType{.kind = Kind::Vector,
               .name = fmt::format("{}{}", getScalarInfo(scalar).name, laneCount),
               .size = std::uint64_t{getScalarInfo(scalar).bytes} * std::bit_ceil(laneCount),
               .scalar = scalar,
               .count = laneCount});
}

TypeRef makeArrayType(TypeRef element, std::uint64_t length) {
  std::string name = element->name;
  name.insert(std::min(name.find('['), name.size()), fmt::format("[{}]", length));
  const std::uint64_t size = element->size * length;
  return std::make_shared<DataType>(DataType{.kind = Kind::Array,
                                             .name = std::move(name),
                                             .size = size,
                                             .count = length,
                                             .element = std::move(element)});
}

std::vector<Component> getComponents(const DataType& type) {
  std::vector<Component> components;
  collectComponents(type, 0, "", components);
  return components;
}

std::string getMemberPath(const DataType& type, std::int64_t offset, std::uint64_t size) {
  if (type.kind == Kind::Array) {
    const auto stride = static_cast<std::int64_t>(std::max<std::uint64_t>(type.element->size, 1));
    const std::int64_t elementOffset = (offset % stride + stride) % stride;
    const std::int64_t index = offset / stride - (offset % stride < 0 ? 1 : 0);
    const bool fitsInElement = elementOffset + size <= type.element->size;
    return fmt::format("[{}]{}", index,
                       fitsInElement ? getMemberPath(*type.element, elementOffset, size) : "");
  }
  const auto start = static_cast<std::uint64_t>(offset);
  if (start >= type.size)
    return "";
  if (type.kind == Kind::Vector && size <= getScalarInfo(type.scalar).bytes)
    return formatLaneSelector(type, start / getScalarInfo(type.scalar).bytes);
  for (const DataType::Field& field : type.fields) {
    const bool isFullArray = field.type->kind == Kind::Array && size == field.type->size;
    if (start >= field.offset && start + size <= field.offset + field.type->size)
      return formatFieldSelector(field) +
             (isFullArray
                  ? ""
                  : getMemberPath(*field.type, static_cast<std::int64_t>(start - field.offset), size));
  }
  return "";
}

std::vector<bool> computePaddingMask(const DataType& type) {
  std::vector<bool> padding(type.size, type.kind == Kind::Struct);
  if (type.kind == Kind::Vector)
    std::fill(padding.begin() + static_cast<std::ptrdiff_t>(type.count * getScalarInfo(type.scalar).bytes),
              padding.end(), true);
  if (type.kind == Kind::Array) {
    const std::vector<bool> element = computePaddingMask(*type.element);
    for (std::uint64_t i = 0; i < type.size; ++i)
      padding[i] = element[i % element.size()];
  }
  for (const DataType::Field& field : type.fields) {
    std::vector<bool> fieldPadding = computePaddingMask(*field.type);
    if (type.kind == Kind::Union)
      fieldPadding.resize(type.size, true);
    for (std::uint64_t i = 0; i < fieldPadding.size() && field.offset + i < type.size; ++i)
      padding[field.offset + i] = fieldPadding[i] || (type.kind == Kind::Union && padding[i]);
  }
  return padding;
}

} // namespace clsim

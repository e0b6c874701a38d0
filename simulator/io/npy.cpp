#include "simulator/io/npy.hpp"

#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Returns the text after the colon of `key` in `header`, which is a Python dictionary.
std::string_view findHeaderValue(std::string_view header, std::string_view key) {
  // Search with the quotes and the colon, since a record's field may have the same name.
  const std::size_t colonIndex = header.find(
      ':', std::min(header.find(fmt::format("'{}':", key)), header.find(fmt::format("\"{}\"", key))));
  if (colonIndex == std::string_view::npos)
    throw InputError(fmt::format("its header has no '{}'", key));
  return trim(header.substr(colonIndex + 1));
}

Word convertElement(const ScalarValue& number, Scalar scalar) {
  if (number.scalar == scalar)
    return number.bits;
  const double doubleValue = number.real();
  if (scalar == Scalar::Double)
    return toWord(doubleValue);
  if (scalar == Scalar::Float && std::abs(doubleValue) <= std::numeric_limits<float>::max())
    return toWord(static_cast<float>(doubleValue));
  // The text form is exact, and parseScalar() checks the range.
  return parseScalar(formatNumber(getScalarInfo(number.scalar).isFloat
                                      ? ScalarValue{Scalar::Double, toWord(doubleValue)}
                                      : number),
                     scalar);
}

std::string describeShape(const BufferView& buffer, std::uint64_t columnCount) {
  std::string shape = fmt::format("{},", buffer.elements());
  if (const ImageLayout* image = buffer.image.get(); image && image->shape >= ImageShape::Image1DArray) {
    shape = fmt::format("{},", image->width);
    if (image->shape != ImageShape::Image1DArray)
      shape = fmt::format("{}, {}", image->height, shape);
    if (image->shape != ImageShape::Image2D)
      shape = fmt::format("{}, {}", image->depth, shape);
  }
  return columnCount > 1 ? fmt::format("({} {})", shape, columnCount) : "(" + shape + ")";
}

/// Whether the buffer's bytes can be written directly: it has no padding to drop, and no poison to replace.
bool isDenseAndDefined(const BufferView& buffer) {
  std::uint64_t end = 0;
  for (const Component& part : buffer.parts) {
    if (part.offset != end)
      return false;
    end += getScalarInfo(part.scalar).bytes;
  }
  return end == buffer.type->size && !(buffer.anyPoison && buffer.anyPoison(0, buffer.bytes.size()));
}

/// Returns the prefixes of `path` without subscripts: ".a[2].x" gives ".a" and ".a.x".
std::set<std::string> getFieldPaths(std::string_view path) {
  std::set<std::string> paths;
  std::string prefix;
  for (const std::string_view field : split(path, "."))
    if (!field.empty())
      paths.insert(prefix.append(".").append(field.substr(0, field.find('['))));
  return paths;
}

/// Throws InputError if `record` and `elementType` have a field name at different positions. Fields are read
/// by position, so it would get another field's value.
void rejectPermutedFields(const NpyType& record, const DataType& elementType) {
  const std::vector<Component> parts = getComponents(elementType);
  std::set<std::string> allPaths;
  for (const Component& part : parts)
    allPaths.merge(getFieldPaths(part.path));
  for (std::size_t index = 0; index < record.parts.size() && !parts.empty(); ++index)
    for (const std::string& path : getFieldPaths(record.parts[index].path))
      if (const std::string& actual = parts[index % parts.size()].path;
          allPaths.contains(path) && !getFieldPaths(actual).contains(path))
        throw InputError(fmt::format(
            "its records have the field {} where a '{}' has {}: put the fields in the kernel's order",
            quote(path.substr(1)), elementType.name, quote(actual.substr(1))));
}

} // namespace

bool isNpy(std::string_view bytes) {
  return bytes.starts_with(kNpyMagic);
}

NpyArray::NpyArray(std::string_view bytes) {
  if (!isNpy(bytes))
    throw InputError("it is not a NumPy file");
  std::uint32_t length = 0;
  const std::size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  if (bytes.size() >= start)
    std::memcpy(&length, &bytes[8], start - 8);
  if (bytes.size() < start + length)
    throw InputError("its header is truncated");
  if (bytes[6] < 1 || bytes[6] > 3)
    throw InputError(
        fmt::format("it has version {} of the .npy format, and clsim reads 1 to 3", int{bytes[6]}));
  const std::string_view header = bytes.substr(start, length);
  data_ = bytes.substr(start + length);

  type_ = parseNpyType(findHeaderValue(header, "descr"));
  isFortranOrder_ = findHeaderValue(header, "fortran_order").starts_with("True");
  std::uint64_t size = type_.size;
  const std::string_view tuple = findHeaderValue(header, "shape");
  for (const std::string_view extent : split(tuple.substr(0, tuple.find(')')), "(,L"))
    if (!extent.empty() && __builtin_mul_overflow(size, shape_.emplace_back(parseCount(extent)), &size))
      throw InputError("its shape is too large");
  if (size != data_.size())
    throw InputError(fmt::format("its header declares {} bytes of data, but {} follow", size, data_.size()));
}

ScalarValue NpyArray::getValue(std::uint64_t index) const {
  const auto& [offset, scalar, isBigEndian, path] = type_.parts[index % type_.parts.size()];
  std::uint64_t itemIndex = index / type_.parts.size();
  if (isFortranOrder_) {
    std::uint64_t fortranIndex = 0;
    for (std::size_t axis = shape_.size(); axis-- > 0; itemIndex /= shape_[axis])
      fortranIndex = fortranIndex * shape_[axis] + itemIndex % shape_[axis];
    itemIndex = fortranIndex;
  }
  const unsigned size = getScalarInfo(scalar).bytes;
  Word bits = 0;
  std::memcpy(&bits, &data_[itemIndex * type_.size + offset], size);
  return {scalar, isBigEndian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits};
}

/// Throws InputError unless the array's records or columns match the components of `elementType`. The values
/// are read as a flat list, so a padding column or a missing field would shift all that follow it.
void NpyArray::validateGrouping(const DataType& elementType) const {
  if (elementType.kind != DataType::Kind::Vector && elementType.kind != DataType::Kind::Struct)
    return;
  const std::size_t componentCount = getComponents(elementType).size();
  const std::size_t recordFieldCount = type_.parts.size();
  if (componentCount != 0 && componentCount % recordFieldCount != 0 && recordFieldCount % componentCount != 0)
    throw InputError(fmt::format("its records hold {} numbers each, and a '{}' takes {}", recordFieldCount,
                                 elementType.name, componentCount));
  rejectPermutedFields(type_, elementType);
  if (elementType.kind == DataType::Kind::Vector && componentCount == 3 && recordFieldCount == 1 &&
      shape_.size() > 1 && shape_.back() == 4)
    throw InputError(
        fmt::format("it has 4 columns, and a '{}' takes 3 numbers: leave out the padding", elementType.name));
}

std::vector<std::byte> NpyArray::convertElements(const TypeRef& elementType) const {
  validateGrouping(*elementType);
  if (elementType->kind == DataType::Kind::Scalar && elementType->scalar == getScalar() &&
      type_.size == elementType->size && !type_.parts[0].isBigEndian && !isFortranOrder_ && !data_.empty()) {
    const auto raw = std::as_bytes(std::span(data_));
    return {raw.begin(), raw.end()};
  }
  ElementWriter writer(elementType);
  for (std::uint64_t i = 0; i < data_.size() / type_.size * type_.parts.size(); ++i) {
    try {
      writer.append(convertElement(getValue(i), writer.getNextScalar()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("at index {}: {}", i, error.what()));
    }
  }
  return writer.finish();
}

std::string encodeNpy(const BufferView& buffer) {
  const Scalar first = buffer.parts.empty() ? Scalar::UChar : buffer.parts[0].scalar;
  const bool isHomogeneous =
      std::ranges::all_of(buffer.parts, [&](const Component& c) { return c.scalar == first; });
  std::string header = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}",
                                   describeNpyType(isHomogeneous ? *makeScalarType(first) : *buffer.type),
                                   describeShape(buffer, isHomogeneous ? buffer.parts.size() : 1));
  // The data starts at a multiple of 64 bytes. Version 2 only has a wider length.
  const std::size_t lengthBytes = header.size() < 0xFF00 ? 2 : 4;
  header.append(63 - (8 + lengthBytes + header.size()) % 64, ' ').append("\n");

  std::string file(kNpyMagic);
  const auto appendBits = [&](Word bits, std::size_t size) {
    file.append(reinterpret_cast<const char*>(&bits), size);
  };
  appendBits(lengthBytes / 2, 2);
  appendBits(header.size(), lengthBytes);
  file += header;
  if (isDenseAndDefined(buffer))
    return file.append(reinterpret_cast<const char*>(buffer.bytes.data()),
                       buffer.elements() * buffer.type->size);
  for (std::uint64_t i = 0; i < buffer.size(); ++i) {
    const ScalarValue number = buffer[i];
    const ScalarInfo& type = getScalarInfo(number.scalar);
    appendBits(number.poison && type.isFloat ? parseScalar("nan", number.scalar) : number.bits, type.bytes);
  }
  return file;
}

} // namespace clsim

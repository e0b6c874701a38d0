#include "simulator/io/npy_type.hpp"

#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxPartCount = 1U << 20U;
constexpr unsigned kMaxRecordDepth = 32;

std::string getTypeCode(Scalar scalar) {
  const ScalarInfo& type = getScalarInfo(scalar);
  return fmt::format("{}{}", type.isFloat ? 'f' : type.isSigned ? 'i' : 'u', type.bytes);
}

class NpyTypeParser {
public:
  explicit NpyTypeParser(std::string_view text) : remaining_(text) {}

  /// Parses `'<f4'`, or `[('name', TYPE), ('name', TYPE, (2, 3)), …]`.
  NpyType parseType(unsigned depth = 0) {
    if (!acceptCharacter('['))
      return parseScalarType(parseQuoted());
    if (depth > kMaxRecordDepth)
      throwInvalidType();
    NpyType record;
    for (; !acceptCharacter(']'); acceptCharacter(',')) {
      expectCharacter('(');
      const std::string name = "." + std::string(parseFieldName());
      expectCharacter(',');
      const NpyType member = parseType(depth + 1);
      for (std::uint64_t remainingCount = acceptCharacter(',') ? parseElementCount() : 1; remainingCount > 0;
           --remainingCount) {
        for (NpyType::Part part : member.parts) {
          part.offset += record.size;
          part.path.insert(0, name);
          record.parts.push_back(part);
        }
        record.size += member.size;
        if (record.parts.size() > kMaxPartCount || record.size > sizeof(Word) * kMaxPartCount)
          throw InputError(fmt::format("its records hold more than {} numbers each", kMaxPartCount));
      }
      expectCharacter(')');
    }
    if (record.parts.empty())
      throwInvalidType();
    return record;
  }

private:
  [[noreturn]] static void throwInvalidType() { throw InputError("the 'descr' in its header is malformed"); }

  bool acceptCharacter(char delimiter) {
    remaining_ = trim(remaining_);
    const bool isMatch = remaining_.starts_with(delimiter);
    remaining_.remove_prefix(isMatch ? 1 : 0);
    return isMatch;
  }

  void expectCharacter(char delimiter) {
    if (!acceptCharacter(delimiter))
      throwInvalidType();
  }

  std::string_view readUntil(char delimiter) {
    const std::string_view text = remaining_.substr(0, remaining_.find(delimiter));
    remaining_.remove_prefix(text.size());
    expectCharacter(delimiter);
    return text;
  }

  std::string_view parseQuoted() {
    if (acceptCharacter('"'))
      return readUntil('"');
    expectCharacter('\'');
    return readUntil('\'');
  }

  /// Parses `'name'` or `('title', 'name')`.
  std::string_view parseFieldName() {
    if (!acceptCharacter('('))
      return parseQuoted();
    parseQuoted();
    expectCharacter(',');
    const std::string_view name = parseQuoted();
    expectCharacter(')');
    return name;
  }

  /// Parses a shape tuple, and returns the product of its extents.
  std::uint64_t parseElementCount() {
    expectCharacter('(');
    std::uint64_t product = 1;
    for (const std::string_view extent : split(readUntil(')'), ","))
      if (!extent.empty())
        product = std::min(product * parseCount(extent, 0, kMaxPartCount), kMaxPartCount + 1);
    return product;
  }

  static NpyType parseScalarType(std::string_view descriptor) {
    std::string_view code = descriptor.substr(std::min<std::size_t>(descriptor.size(), 1));
    if (code.starts_with('V')) // Padding.
      return {.size = parseCount(code.substr(1), 1, kMaxPartCount)};
    const bool isComplex = code == "c8" || code == "c16";
    code = code == "b1" ? "u1" : code == "c8" ? "f4" : code == "c16" ? "f8" : code;
    const auto* type =
        std::ranges::find_if(kScalars, [&](const ScalarInfo& t) { return getTypeCode(t.scalar) == code; });
    if (type == kScalars.end())
      throw InputError(fmt::format("its type {} is no kind of number that OpenCL has", quote(descriptor)));
    NpyType item;
    for (; item.parts.size() < (isComplex ? 2 : 1); item.size += type->bytes)
      item.parts.push_back({item.size, type->scalar, descriptor.starts_with('>')});
    return item;
  }

  std::string_view remaining_;
};

std::string describeField(const DataType::Field& field, std::size_t index) {
  const DataType* type = field.type.get();
  std::string shape;
  for (; type->kind == DataType::Kind::Array; type = type->element.get())
    shape += fmt::format("{},", type->count);
  if (type->kind == DataType::Kind::Vector)
    shape += fmt::format("{},", type->count);
  // The header is in Latin-1, and field names must be unique.
  const bool isAscii =
      !field.name.empty() && std::ranges::all_of(field.name, [](unsigned char c) { return c < 0x80; });
  return fmt::format("('{}', {}{})", isAscii ? field.name : fmt::format("field {}", index),
                     describeNpyType(*type), shape.empty() ? "" : ", (" + shape + ")");
}

} // namespace

NpyType parseNpyType(std::string_view text) {
  NpyType type = NpyTypeParser(text).parseType();
  if (type.parts.empty())
    throw InputError("its type is raw bytes, with no numeric fields");
  return type;
}

std::string describeNpyType(const DataType& type) {
  if (type.fields.empty())
    return fmt::format("'<{}'", getTypeCode(type.scalar));
  std::span fields = type.fields;
  if (type.kind == DataType::Kind::Union)
    fields = {std::ranges::max_element(fields, {}, [](const auto& field) { return field.type->size; }), 1};
  std::vector<std::string> parts;
  for (const DataType::Field& field : fields)
    if (!getComponents(*field.type).empty())
      parts.push_back(describeField(field, parts.size()));
  return "[" + join(parts, ", ") + "]";
}

} // namespace clsim

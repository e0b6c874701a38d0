#include "simulator/parsing/value_parser.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"
#include "core/random.hpp"
#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

namespace clsim {
namespace {

using Fields = std::span<const std::string_view>;

/// Writes one component of each of `count` elements. Indices count all the scalars of the buffer.
struct ComponentColumn {
  std::byte* first;
  std::uint64_t count;
  std::uint64_t stride;
  std::uint64_t firstIndex;
  std::uint64_t indexStride;

  template <class T, class MakeValue>
  void fill(const MakeValue& makeValue) const {
    for (std::uint64_t i = 0; i < count; ++i) {
      const T value = static_cast<T>(makeValue(firstIndex + i * indexStride));
      std::memcpy(first + i * stride, &value, sizeof value);
    }
  }
};
using ColumnFiller = std::function<void(ComponentColumn)>;

/// Calls `visit` with a value of the host type that stores `scalar`. Signed integers use the unsigned type.
template <class Visit>
ColumnFiller visitStorageType(Scalar scalar, const Visit& visit) {
  const ScalarInfo& type = getScalarInfo(scalar);
  if (type.isFloat)
    return type.bytes == 2 ? visit(_Float16{}) : type.bytes == 4 ? visit(float{}) : visit(double{});
  return visitUnsignedType(scalar, visit);
}

/// Returns a filler that runs `makeColumn(scalar)` for each component of `elementType`. Parsing and dispatch
/// happen once per component, so that the loop over the elements is fast.
template <class MakeColumn>
Allocation::Initializer makeColumnwiseFiller(const DataType& elementType, const MakeColumn& makeColumn) {
  std::vector<std::pair<std::uint64_t, ColumnFiller>> columns;
  for (const Component& part : getComponents(elementType))
    columns.emplace_back(part.offset, makeColumn(part.scalar));
  return [columns, stride = elementType.size](std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < columns.size() && !bytes.empty(); ++i)
      columns[i].second({bytes.data() + columns[i].first, bytes.size() / stride, stride, i, columns.size()});
  };
}

ColumnFiller makeRangeColumn(Scalar scalar, std::string_view startText, std::string_view stepText) {
  return visitStorageType(scalar, [&]<class T>(T) -> ColumnFiller {
    const auto makeFiller = [](auto start, auto step) {
      return [=](ComponentColumn column) {
        column.fill<T>([=](std::uint64_t i) { return start + step * static_cast<decltype(step)>(i); });
      };
    };
    if constexpr (std::is_integral_v<T>)
      return makeFiller(parseScalar(startText, scalar), parseScalar(stepText, Scalar::Long));
    else
      return makeFiller(parseReal(startText), parseReal(stepText));
  });
}

/// Returns output `index` of SplitMix64 from `seed`, so a longer buffer starts with the values of a shorter
/// one.
constexpr std::uint64_t getRandomBits(std::uint64_t seed, std::uint64_t index) {
  return mixBits(seed + (index + 1) * 0x9E3779B97F4A7C15);
}

ColumnFiller makeRandomColumn(Scalar scalar, Fields bounds, std::uint64_t seed) {
  const std::string_view lowText = bounds.empty() ? "0" : bounds[0];
  const std::string_view highText = !bounds.empty() ? bounds[1] : getScalarInfo(scalar).isFloat ? "1" : "100";
  const std::pair<long double, long double> range = parseBounds(lowText, highText, scalar);
  return visitStorageType(scalar, [&]<class T>(T) -> ColumnFiller {
    if constexpr (std::is_integral_v<T>)
      return [seed, low = parseScalar(lowText, scalar),
              span = static_cast<std::uint64_t>(range.second - range.first)](ComponentColumn column) {
        column.fill<T>(
            [=](std::uint64_t i) { return low + (__uint128_t{getRandomBits(seed, i)} * span >> 64U); });
      };
    else
      return [seed, low = static_cast<double>(range.first),
              high = static_cast<double>(range.second)](ComponentColumn column) {
        column.fill<T>([=](std::uint64_t i) {
          const auto fraction =
              static_cast<double>(static_cast<std::int64_t>(getRandomBits(seed, i) >> 11U)) * 0x1p-53;
          const auto value = static_cast<T>(low + (high - low) * fraction);
          return static_cast<double>(value) < high ? value
                                                   : static_cast<T>(low); // Rounding may reach `high`.
        });
      };
  });
}

/// Splits `text` at the commas outside all brackets. A trailing comma is allowed.
std::vector<std::string_view> splitListItems(std::string_view text) {
  std::vector<std::string_view> items;
  std::ptrdiff_t depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size() && depth >= 0; ++i) {
    depth += text[i] == '{' || text[i] == '[' ? 1 : text[i] == '}' || text[i] == ']' ? -1 : 0;
    if (depth == 0 && text[i] == ',') {
      items.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (depth != 0)
    throw InputError("the brackets do not match in " + quote(text));
  if (const std::string_view last = trim(text.substr(start)); !last.empty())
    items.push_back(last);
  return items;
}

bool isBracketed(std::string_view text) {
  return (text.starts_with('{') && text.ends_with('}')) || (text.starts_with('[') && text.ends_with(']'));
}

std::string_view stripBrackets(std::string_view text) {
  return isBracketed(text) ? text.substr(1, text.size() - 2) : text;
}

/// Returns the members of `type` that an initializer can name, including those of anonymous structs and
/// unions.
std::vector<DataType::Field> getMembers(const DataType& type, std::uint64_t offset = 0) {
  std::vector<DataType::Field> members;
  if (type.kind == DataType::Kind::Vector)
    for (const Component& lane : getComponents(type))
      members.push_back({lane.path.substr(1), lane.offset, makeScalarType(lane.scalar)});
  for (std::uint64_t i = 0; type.kind == DataType::Kind::Array && i < type.count; ++i)
    members.push_back({std::to_string(i), i * type.element->size, type.element});
  for (const DataType::Field& field : type.fields) {
    if (field.name.empty())
      std::ranges::move(getMembers(*field.type, offset + field.offset), std::back_inserter(members));
    else
      members.push_back({field.name, offset + field.offset, field.type});
  }
  return members;
}

/// Initializes `object` from C syntax: `{tag=1, at={0,1,2}}`. Omitted members stay zero; a bare number sets
/// all components.
void parseInitializer(std::byte* object, const DataType& type, std::string_view text) {
  if (!isBracketed(text)) {
    for (const Component& part : getComponents(type)) {
      const Word bits = parseScalar(text, part.scalar);
      std::memcpy(object + part.offset, &bits, getScalarInfo(part.scalar).bytes);
    }
    return;
  }
  const std::vector<DataType::Field> members = getMembers(type);
  std::size_t memberIndex = 0;
  for (std::string_view item : splitListItems(stripBrackets(text))) {
    if (const std::size_t equalsIndex = item.find_first_of("={[");
        equalsIndex < item.size() && item[equalsIndex] == '=') {
      const std::string_view name = trim(item.substr(0, equalsIndex).substr(item.starts_with('.') ? 1 : 0));
      memberIndex = getIndexByName(members, name, "'" + type.name + "' has no field", &DataType::Field::name);
      item = trim(item.substr(equalsIndex + 1));
    }
    if (memberIndex == members.size())
      throw InputError(
          fmt::format("{} has more initializers than a '{}' has members", quote(text), type.name));
    parseInitializer(object + members[memberIndex].offset, *members[memberIndex].type, item);
    ++memberIndex;
  }
}

std::vector<std::byte> parseList(std::string_view text, const TypeRef& elementType) {
  std::vector<std::string_view> items = splitListItems(text);
  if (items.size() == 1 && text.starts_with('['))
    items = splitListItems(stripBrackets(text));
  if (!items.empty() && std::ranges::all_of(items, isBracketed)) {
    std::vector<std::byte> bytes(getBufferSize(items.size(), *elementType));
    for (std::size_t i = 0; i < items.size(); ++i)
      parseInitializer(&bytes[i * elementType->size], *elementType, items[i]);
    return bytes;
  }
  ElementWriter writer(elementType);
  for (const std::string_view item : items)
    writer.append(parseScalar(item, writer.getNextScalar()));
  return writer.finish();
}

Allocation::Initializer makeRepeatFiller(std::string_view text, const TypeRef& elementType) {
  std::vector<std::byte> pattern(elementType->size);
  parseInitializer(pattern.data(), *elementType,
                   splitListItems(text).size() > 1 ? fmt::format("{{{}}}", text) : std::string(text));
  return [pattern](std::span<std::byte> bytes) {
    std::ranges::copy(pattern, bytes.begin());
    for (std::size_t filledSize = pattern.size(); filledSize < bytes.size(); filledSize *= 2)
      std::memcpy(&bytes[filledSize], bytes.data(), std::min(filledSize, bytes.size() - filledSize));
  };
}

Allocation::Initializer makeGenerator(std::string_view name, Fields fields, const TypeRef& elementType,
                                      std::uint64_t seed) {
  const auto requireSyntax = [&](bool condition, std::string_view syntax) {
    if (!condition)
      throw InputError(fmt::format("the syntax is {}:{}", name, syntax));
  };
  if (name == "range") {
    requireSyntax(fields.size() <= 2, "N[:START[:STEP]]");
    return makeColumnwiseFiller(*elementType, [&](Scalar scalar) {
      return makeRangeColumn(scalar, fields.empty() ? "0" : fields[0], fields.size() < 2 ? "1" : fields[1]);
    });
  }
  if (name == "random") {
    requireSyntax(fields.empty() || fields.size() == 2, "N[:LO:HI]");
    return makeColumnwiseFiller(*elementType,
                                [&](Scalar scalar) { return makeRandomColumn(scalar, fields, seed); });
  }
  if (name == "fill") {
    requireSyntax(fields.size() == 1, "N:VALUE");
    return makeRepeatFiller(fields[0], elementType);
  }
  requireSyntax(fields.empty(), "N");
  if (name == "zeros")
    return [](std::span<std::byte>) {};
  return name == "ones" ? makeRepeatFiller("1", elementType) : nullptr;
}

} // namespace

std::pair<long double, long double> parseBounds(std::string_view low, std::string_view high, Scalar scalar) {
  if (getScalarInfo(scalar).isFloat) {
    const double first = decodeFloat(scalar, parseScalar(low, scalar));
    const double end = decodeFloat(scalar, parseScalar(high, scalar));
    if (std::isfinite(end - first) && first < end)
      return {first, end};
  } else {
    const WideInteger first = decodeInteger(scalar, parseScalar(low, scalar));
    const WideInteger end = high.starts_with('-')
                                ? decodeInteger(Scalar::Long, parseScalar(high, Scalar::Long))
                                : WideInteger{parseCount(high)};
    if (first < end && end - 1 <= getMaxValue(scalar))
      return {static_cast<long double>(first), static_cast<long double>(end)};
  }
  throw InputError(fmt::format("there is no range of '{}' from {} up to, and not including, {}",
                               getScalarInfo(scalar).name, quote(low), quote(high)));
}

std::uint64_t deriveSeed(std::string_view parameter, std::uint64_t dataSeed) {
  std::uint64_t seed = Random(dataSeed).drawBits();
  for (const unsigned char character : parameter)
    seed = mixBits(seed + character);
  return seed;
}

std::uint64_t ValueContext::parseLength(std::string_view text) const {
  const bool isNumber = text.find_first_not_of("-+0123456789") == std::string_view::npos &&
                        text.find_first_of("-+", 1) == std::string_view::npos;
  return isNumber || !evaluateLength ? parseCount(text, 1) : evaluateLength(text);
}

std::pair<std::string_view, std::string_view> splitOverrides(std::string_view text) {
  const std::size_t start = text.rfind('[', text.find("]="));
  if (text.starts_with('@') || text.find("]=") == std::string_view::npos || start == std::string_view::npos)
    return {text, {}};
  const std::string_view base = trim(text.substr(0, start));
  return {base.substr(0, base.size() - (base.ends_with(',') ? 1 : 0)), text.substr(start)};
}

Allocation::Initializer makeOverrideFiller(std::string_view overrides, const TypeRef& elementType,
                                           std::optional<std::uint64_t> size) {
  struct Override {
    std::uint64_t offset;
    unsigned bytes;
    Word bits;
  };
  const std::vector<Component> parts = getComponents(*elementType);
  const std::uint64_t valueCount =
      size.value_or(Allocation::kMaxBytes) / getBufferSize(1, *elementType) * parts.size();
  std::vector<Override> entries;
  for (const std::string_view entry : split(overrides, ",")) {
    const std::size_t end = entry.find("]=");
    if (!entry.starts_with('[') || end == std::string_view::npos)
      throw InputError(quote(entry) + " is not [INDEX]=NUMBER");
    const std::uint64_t index = parseCount(entry.substr(1, end - 1));
    if (index >= valueCount)
      throw InputError(fmt::format("{} is past the end: there are {} numbers", quote(entry), valueCount));
    const Component& part = parts[index % parts.size()];
    entries.push_back({index / parts.size() * elementType->size + part.offset,
                       getScalarInfo(part.scalar).bytes, parseScalar(entry.substr(end + 2), part.scalar)});
  }
  return [entries](std::span<std::byte> bytes) {
    for (const Override& entry : entries)
      if (entry.offset < bytes.size())
        std::memcpy(&bytes[entry.offset], &entry.bits, entry.bytes);
  };
}

BufferInitializer BufferInitializer::fromBytes(std::vector<std::byte> bytes) {
  const auto ownedBytes = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {ownedBytes->size(),
          [ownedBytes](std::span<std::byte> target) { std::ranges::copy(*ownedBytes, target.begin()); }};
}

std::vector<std::byte> BufferInitializer::toBytes() const {
  if (!fill)
    throw InputError("only a buffer can be 'uninit'");
  std::vector<std::byte> result(size);
  fill(result);
  return result;
}

std::shared_ptr<Allocation> BufferInitializer::allocate() const {
  if (!fill)
    return Allocation::createUninitialized(size);
  std::shared_ptr<Allocation> memory = Allocation::createZeroed(size);
  fill(memory->getBytes());
  return memory;
}

BufferInitializer parseBufferInitializer(std::string_view text, const TypeRef& elementType,
                                         const ValueContext& context, std::optional<std::uint64_t> count) {
  if (text.starts_with('@'))
    return BufferInitializer::fromBytes(
        readArrayFile(joinPath(context.directory, text.substr(1)), elementType));
  if (const auto [start, overrides] = splitOverrides(text); !overrides.empty()) {
    const BufferInitializer base = parseBufferInitializer(start, elementType, context, count);
    if (!base.fill)
      throw InputError("'uninit' cannot be combined with [INDEX]=NUMBER");
    return {base.size,
            [fill = base.fill, applyOverrides = makeOverrideFiller(
                                   overrides, elementType, count ? std::nullopt : std::optional(base.size))](
                std::span<std::byte> bytes) {
              fill(bytes);
              applyOverrides(bytes);
            }};
  }
  if (text == "empty" && !count)
    return BufferInitializer::fromBytes({});
  constexpr std::string_view kGenerators = "zeros|ones|fill|range|random|uninit";
  const std::vector<std::string_view> fields = split(text, ":");
  if (const auto names = split(kGenerators, "|"); fields.size() == 1 && std::ranges::count(names, text) == 0)
    return BufferInitializer::fromBytes(parseList(text, elementType));

  parseChoice(fields[0], kGenerators);
  Fields parameters = Fields(fields).subspan(1);
  if (!count) {
    if (parameters.empty())
      throw InputError(fmt::format("{0} needs a number of elements, as in {0}:16", fields[0]));
    count = context.parseLength(parameters[0]);
    parameters = parameters.subspan(1);
  }
  return {getBufferSize(*count, *elementType),
          makeGenerator(fields[0], parameters, elementType, context.seed)};
}

std::vector<std::byte> parseValue(std::string_view value, const TypeRef& type, const ValueContext& context) {
  const auto [cast, text] = splitCast(value);
  const TypeRef& elementType = cast ? cast : type;
  const bool isBroadcast =
      elementType->kind == DataType::Kind::Vector && text.find_first_of(",:@{[") == std::string_view::npos;
  const BufferInitializer initializer = parseBufferInitializer(
      isBroadcast ? fmt::format("fill:1:{}", text) : std::string(text), elementType, context);
  if (initializer.size != type->size)
    throw InputError(fmt::format("it is one '{}' of {} bytes, not a buffer, but the value has {} bytes",
                                 type->name, type->size, initializer.size));
  return initializer.toBytes();
}

Allocation::Initializer makeRangeFiller(const TypeRef& elementType) {
  return makeGenerator("range", {}, elementType, 0);
}

std::uint64_t getBufferSize(std::uint64_t count, const DataType& elementType) {
  if (elementType.size == 0)
    throw InputError(fmt::format("'{}' has no size", elementType.name));
  if (count > Allocation::kMaxBytes / elementType.size)
    throw InputError(fmt::format("{} elements of '{}' are more than the limit of {} GiB", count,
                                 elementType.name, Allocation::kMaxBytes >> 30U));
  return count * elementType.size;
}

TypeRef findType(std::string_view name) {
  for (const ScalarInfo& type : kScalars) {
    if (name == type.name)
      return makeScalarType(type.scalar);
    for (const unsigned laneCount : {2U, 3U, 4U, 8U, 16U})
      if (name.starts_with(type.name) && name.substr(type.name.size()) == std::to_string(laneCount))
        return makeVectorType(type.scalar, laneCount);
  }
  return nullptr;
}

std::pair<TypeRef, std::string_view> splitCast(std::string_view value) {
  const std::size_t colon = value.find(':');
  TypeRef type = colon == std::string_view::npos ? nullptr : findType(value.substr(0, colon));
  return {type, type ? value.substr(colon + 1) : value};
}

bool isAny(std::string_view value) {
  return split(splitCast(value).second, ":").front() == "any";
}

ElementWriter::ElementWriter(TypeRef elementType)
    : elementType_(std::move(elementType)), parts_(getComponents(*elementType_)) {
  if (parts_.empty())
    throw InputError(fmt::format("'{}' holds no numbers", elementType_->name));
}

void ElementWriter::append(Word bits) {
  if (partIndex_ == 0)
    bytes_.resize(getBufferSize(bytes_.size() / elementType_->size + 1, *elementType_));
  std::memcpy(&bytes_[bytes_.size() - elementType_->size + parts_[partIndex_].offset], &bits,
              getScalarInfo(getNextScalar()).bytes);
  partIndex_ = (partIndex_ + 1) % parts_.size();
}

std::vector<std::byte> ElementWriter::finish() {
  if (bytes_.empty())
    throw InputError("there are no numbers");
  if (partIndex_ != 0)
    throw InputError(fmt::format("each '{}' takes {} numbers, but there are {}", elementType_->name,
                                 parts_.size(),
                                 (bytes_.size() / elementType_->size - 1) * parts_.size() + partIndex_));
  return std::move(bytes_);
}

} // namespace clsim

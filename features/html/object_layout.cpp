#include "features/html/object_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxPrintedScalarCount = 16;

ScalarValue decodeScalar(Scalar scalar, std::span<const TracedByte> bytes) {
  ScalarValue number{scalar};
  for (unsigned offset = 0; offset < getScalarInfo(scalar).bytes; ++offset) {
    number.bits |= static_cast<Word>(bytes[offset].bits) << 8 * offset;
    number.poison |= bytes[offset].isPoison;
  }
  return number;
}

std::string formatBytes(std::span<const TracedByte> bytes, std::uint64_t size) {
  std::vector<std::string> tokens;
  for (const TracedByte& byte : bytes.first(std::min<std::size_t>(bytes.size(), kMaxPrintedScalarCount)))
    tokens.push_back(byte.isPoison ? "?" : fmt::format("{:#04x}", static_cast<unsigned>(byte.bits)));
  return fmt::format("{}{}", fmt::join(tokens, " "), tokens.size() < size ? " …" : "");
}

} // namespace

ObjectLayout::ObjectLayout(const TypeRef& type) {
  setElementType(type);
}

ObjectLayout::ObjectLayout(const MemoryObject& object, const Launch& launch, const BufferView* displayView)
    : name_(object.name) {
  TypeRef type = displayView != nullptr ? displayView->type : object.type;
  for (; !object.parameterIndex && type && type->kind == DataType::Kind::Array; type = type->element)
    extents_.push_back(type->count);
  setElementType(type);
  length_ = object.size / elementType_->size;
  if (!object.parameterIndex)
    return;

  const Argument& argument = launch.arguments[*object.parameterIndex];
  if (const auto* local = std::get_if<LocalArgument>(&argument))
    length_ = local->bytes.value_or(0) / elementType_->size;
  if (const auto* image = std::get_if<ImageArgument>(&argument))
    image_ = image->layout;
  if (displayView != nullptr) {
    length_ = displayView->elements();
    startOffset_ = findBuffer(argument)->offset;
  }
  extents_ = {length_};
}

void ObjectLayout::setElementType(const TypeRef& type) {
  components_ = type && type->size > 0 ? clsim::getComponents(*type) : std::vector<Component>();
  elementType_ = components_.empty() ? makeScalarType(Scalar::UChar) : type;
  components_.resize(std::max<std::size_t>(components_.size(), 1));
}

std::uint64_t ObjectLayout::getRowLength() const {
  if (image_)
    return length_ > image_->width ? image_->width : 0;
  return extents_.size() > 1 ? extents_.back() : 0;
}

ByteRange ObjectLayout::getElementBytes(std::uint64_t element) const {
  std::uint64_t offset = element * elementType_->size;
  if (image_) {
    const auto [x, y, z] = toCoordinates(element, {image_->width, image_->height, 1});
    offset = x * elementType_->size + y * image_->rowPitch + z * image_->slicePitch;
  }
  return {startOffset_ + offset, startOffset_ + offset + elementType_->size};
}

std::uint64_t ObjectLayout::getElementIndex(std::uint64_t offset) const {
  offset -= std::min(offset, startOffset_);
  if (!image_)
    return offset / elementType_->size;
  const std::uint64_t z = image_->depth > 1 ? offset / image_->slicePitch : 0;
  offset -= z * image_->slicePitch;
  const std::uint64_t y = image_->height > 1 ? offset / image_->rowPitch : 0;
  const std::uint64_t x = std::min((offset - y * image_->rowPitch) / elementType_->size, image_->width);
  const std::uint64_t slice = image_->width * image_->height;
  return z * slice + std::min(y * image_->width + x, slice);
}

std::optional<std::uint64_t> ObjectLayout::findElement(const Finding& finding) const {
  // Match by name, because a variable of a function that is inlined twice is two objects.
  if (!finding.accessed || finding.variable != name_ || finding.accessed->offset < 0)
    return std::nullopt;
  const std::uint64_t element = getElementIndex(startOffset_ + finding.accessed->offset);
  return element < length_ ? std::optional(element) : std::nullopt;
}

std::string ObjectLayout::formatSubscript(std::uint64_t element) const {
  if (image_) {
    const auto [x, y, z] = toCoordinates(element, {image_->width, image_->height, 1});
    return fmt::format("({}{}{})", x, image_->height > 1 ? fmt::format(", {}", y) : "",
                       image_->depth > 1 ? fmt::format(", {}", z) : "");
  }
  std::string text;
  for (std::size_t axis = extents_.size(); axis-- > 1; element /= extents_[axis])
    text.insert(0, fmt::format("[{}]", element % extents_[axis]));
  return extents_.empty() ? "" : fmt::format("[{}]{}", element, text);
}

ByteRange ObjectLayout::getScalarBytes(std::uint64_t scalarIndex) const {
  const Component& component = components_[scalarIndex % components_.size()];
  const std::uint64_t begin = getElementBytes(scalarIndex / components_.size()).begin + component.offset;
  return {begin, begin + getScalarInfo(component.scalar).bytes};
}

ObjectLayout::ScalarRange ObjectLayout::getScalarRange(ByteRange range) const {
  const auto findFirstScalar = [&](std::uint64_t offset, auto isBefore) {
    const std::uint64_t element = getElementIndex(offset);
    const std::uint64_t start = getElementBytes(element).begin;
    return element * components_.size() +
           (std::ranges::partition_point(
                components_, [&](const Component& component) { return isBefore(start, component); }) -
            components_.begin());
  };
  ScalarRange scalars{findFirstScalar(range.begin,
                                      [&](std::uint64_t start, const Component& component) {
                                        return start + component.offset +
                                                   getScalarInfo(component.scalar).bytes <=
                                               range.begin;
                                      }),
                      findFirstScalar(range.end - 1, [&](std::uint64_t start, const Component& component) {
                        return start + component.offset < range.end;
                      })};
  scalars.isExact = scalars.first < scalars.end && getScalarBytes(scalars.first).begin >= range.begin &&
                    getScalarBytes(scalars.end - 1).end <= range.end;
  return scalars;
}

std::string ObjectLayout::formatScalarName(std::uint64_t scalarIndex) const {
  return name_ + formatSubscript(scalarIndex / components_.size()) +
         components_[scalarIndex % components_.size()].path;
}

std::string ObjectLayout::formatByteRangeName(ByteRange range) const {
  const std::uint64_t element = getElementIndex(range.begin);
  const ByteRange subrange = getElementBytes(element);
  const bool isInside = intersectRanges(subrange, range) == range;
  const std::uint64_t first = range.begin - (isInside ? subrange.begin : startOffset_);
  return fmt::format("{} of {}{}",
                     range.size() == 1 ? fmt::format("byte {}", first)
                                       : fmt::format("bytes {}..{}", first, first + range.size() - 1),
                     name_, isInside ? formatSubscript(element) : "");
}

std::string ObjectLayout::formatName(ByteRange range) const {
  const auto [first, end, isExact] = getScalarRange(range);
  if (!isExact)
    return formatByteRangeName(range);
  const std::uint64_t componentCount = components_.size();
  const std::uint64_t element = first / componentCount;
  const std::uint64_t last = (end - 1) / componentCount;
  if (first % componentCount == 0 && end % componentCount == 0) {
    if (element == last)
      return name_ + formatSubscript(element);
    return extents_.size() == 1 && !image_
               ? fmt::format("{}[{}..{}]", name_, element, last)
               : name_ + formatSubscript(element) + ".." + name_ + formatSubscript(last);
  }
  if (end == first + 1)
    return formatScalarName(first);
  if (element == last) {
    // Use the member's name if the range is exactly one vector, array or struct member.
    const std::uint64_t begin = getScalarBytes(first).begin;
    const std::string path =
        getMemberPath(*elementType_, static_cast<std::int64_t>(begin - getElementBytes(element).begin),
                      getScalarBytes(end - 1).end - begin);
    const auto isInMember = [&](const Component& component) {
      return component.path.starts_with(path + '.') || component.path.starts_with(path + '[');
    };
    if (isInMember(components_[first % componentCount]) &&
        std::cmp_equal(std::ranges::count_if(components_, isInMember), end - first))
      return name_ + formatSubscript(element) + path;
  }
  return formatScalarName(first) + ".." + formatScalarName(end - 1);
}

std::string ObjectLayout::formatValue(ByteRange range, std::span<const TracedByte> bytes) const {
  const auto [first, end, isExact] = getScalarRange(range);
  if (!isExact)
    return formatBytes(bytes, range.size());
  const std::uint64_t componentCount = components_.size();
  const bool isStruct = !elementType_->fields.empty();
  // Complete elements get their own brackets.
  const bool usesBrackets =
      first % componentCount == 0 && end % componentCount == 0 && (componentCount > 1 || isStruct);
  const char* brackets = isStruct ? "{}" : "()";
  std::string text;
  for (std::uint64_t scalarIndex = first; scalarIndex < end; ++scalarIndex) {
    text += scalarIndex == first ? "" : ", ";
    if (usesBrackets && scalarIndex % componentCount == 0)
      text += brackets[0];
    const ByteRange subrange = getScalarBytes(scalarIndex);
    const bool isOmitted =
        scalarIndex - first == kMaxPrintedScalarCount || subrange.end - range.begin > bytes.size();
    text += isOmitted ? "…"
                      : clsim::formatNumber(decodeScalar(components_[scalarIndex % componentCount].scalar,
                                                         bytes.subspan(subrange.begin - range.begin)));
    if (usesBrackets && (isOmitted || (scalarIndex + 1) % componentCount == 0))
      text += brackets[1];
    if (isOmitted)
      break;
  }
  return end - first > (usesBrackets ? componentCount : 1) ? "(" + text + ")" : text;
}

TracedByte ObjectLayout::mergeInitState(ByteRange range, std::span<const TracedByte> bytes) const {
  TracedByte merged;
  if (std::ranges::none_of(bytes, &TracedByte::isUninitialized))
    return merged;
  const ByteRange known{range.begin, range.begin + bytes.size()};
  const ScalarRange scalars = getScalarRange(known);
  for (std::uint64_t scalarIndex = scalars.first; scalarIndex < scalars.end; ++scalarIndex) {
    const ByteRange subrange = intersectRanges(getScalarBytes(scalarIndex), known);
    for (const TracedByte& byte : bytes.subspan(subrange.begin - range.begin, subrange.size())) {
      merged.isUninitialized |= byte.isUninitialized;
      merged.isPoison |= byte.isPoison;
    }
  }
  return merged;
}

ScalarValue ObjectLayout::getFirstScalar(std::span<const TracedByte> bytes) const {
  return decodeScalar(components_.front().scalar, bytes.subspan(components_.front().offset));
}

} // namespace clsim

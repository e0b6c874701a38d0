#include "features/gpu-diff/pattern.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace clsim {
namespace {

/// The indices of the elements that have a mismatch.
struct MismatchSet {
  std::vector<std::uint64_t> elements; ///< Sorted; at least two.
  std::uint64_t bufferLength;
  const NDRange& range;

  [[nodiscard]] std::uint64_t getFirst() const { return elements.front(); }
  [[nodiscard]] std::uint64_t getLast() const { return elements.back(); }
  /// Returns whether elements can be mapped to work-groups, and the mismatches span more than one.
  [[nodiscard]] bool spansMultipleGroups() const {
    return range.getGroupCount() > 1 && getLast() < getVolume(range.global) &&
           (range.dimensions == 1 || bufferLength == getVolume(range.global)) &&
           getLast() - getFirst() >= range.local[0];
  }
};

std::string describeContiguousRange(const MismatchSet& mismatches) {
  // Allow 10% of the range to match by chance.
  const std::uint64_t extent = mismatches.getLast() - mismatches.getFirst() + 1;
  if (mismatches.elements.size() * 10 < extent * 9)
    return {};
  const std::string_view quantifier =
      mismatches.elements.size() == extent ? "every element" : "nearly every element";
  if (extent == mismatches.bufferLength)
    return std::string(quantifier);
  if (mismatches.getLast() + 1 == mismatches.bufferLength)
    return fmt::format("{} from index {} on", quantifier, mismatches.getFirst());
  return fmt::format("{} from index {} to {}", quantifier, mismatches.getFirst(), mismatches.getLast());
}

std::string describeGroupEdges(const MismatchSet& mismatches) {
  const Size3& local = mismatches.range.local;
  if (!mismatches.spansMultipleGroups() || local[0] < 4)
    return {};
  bool allFirst = true;
  bool allLast = true;
  for (const std::uint64_t element : mismatches.elements) {
    const Size3 id = toCoordinates(element, mismatches.range.global);
    bool isFirst = false;
    bool isLast = false;
    for (unsigned d = 0; d < 3; ++d) {
      isFirst |= local[d] > 2 && id[d] % local[d] == 0;
      isLast |= local[d] > 2 && id[d] % local[d] == local[d] - 1;
    }
    if (!isFirst && !isLast)
      return {};
    allFirst &= isFirst;
    allLast &= isLast;
  }
  if (mismatches.range.dimensions > 1 || allFirst == allLast)
    return "at group edges";
  return fmt::format("at group edges: the {} element of a work-group", allFirst ? "first" : "last");
}

std::string describeStride(const MismatchSet& mismatches) {
  const std::uint64_t stride = mismatches.elements[1] - mismatches.getFirst();
  const auto isIrregular = [stride](std::uint64_t a, std::uint64_t b) { return b - a != stride; };
  if (mismatches.elements.size() < 3 ||
      std::ranges::adjacent_find(mismatches.elements, isIrregular) != mismatches.elements.end())
    return {};
  constexpr std::array<std::string_view, 3> kOrdinals = {"second", "third", "fourth"};
  const std::string spacing = stride <= 4 ? fmt::format("every {} element", kOrdinals.at(stride - 2))
                                          : fmt::format("one element in {}", stride);
  if (mismatches.getLast() + stride >= mismatches.bufferLength)
    return fmt::format("{}, from index {}", spacing, mismatches.getFirst());
  return fmt::format("{}, from index {} to {}", spacing, mismatches.getFirst(), mismatches.getLast());
}

std::string describeLocalIdRange(const MismatchSet& mismatches) {
  const std::uint64_t size = mismatches.range.local[0];
  if (!mismatches.spansMultipleGroups() || mismatches.range.dimensions > 1)
    return {};
  const auto [minElement, maxElement] =
      std::ranges::minmax(mismatches.elements, {}, [size](std::uint64_t e) { return e % size; });
  const std::uint64_t width = maxElement % size - minElement % size + 1;
  const std::uint64_t groupCount = mismatches.getLast() / size - mismatches.getFirst() / size + 1;
  if (width == size || mismatches.elements.size() * 10 < width * groupCount * 9)
    return {};
  return fmt::format("local ids {} to {} of each work-group", minElement % size, maxElement % size);
}

std::string describeComponent(std::span<const std::uint64_t> indices, const BufferView& buffer) {
  const std::uint64_t componentCount = buffer.parts.size();
  const std::uint64_t componentIndex = indices.front() % componentCount;
  if (componentCount == 1 || !std::ranges::all_of(indices, [&](std::uint64_t index) {
        return index % componentCount == componentIndex;
      }))
    return {};
  return fmt::format("only '{}'", buffer.parts[componentIndex].path);
}

} // namespace

std::string describePattern(std::span<const std::uint64_t> indices, const BufferView& buffer,
                            const NDRange& range) {
  MismatchSet mismatches{.bufferLength = buffer.elements(), .range = range};
  for (const std::uint64_t index : indices)
    if (const std::uint64_t element = index / buffer.parts.size();
        mismatches.elements.empty() || mismatches.getLast() != element)
      mismatches.elements.push_back(element);
  if (mismatches.elements.size() < 2)
    return {};

  std::string description;
  for (const auto describeShape :
       {describeContiguousRange, describeGroupEdges, describeStride, describeLocalIdRange})
    if (description.empty())
      description = describeShape(mismatches);
  const std::string component = describeComponent(indices, buffer);
  return description.empty() || component.empty() ? description + component
                                                  : fmt::format("{}; {}", description, component);
}

} // namespace clsim

#pragma once

// Formats the name and value of a byte range in source terms. An access can cover part of an element, several
// elements, or part of a scalar; each case has its own format.

#include "core/finding.hpp"
#include "core/kernel_model.hpp"
#include "features/html/event.hpp"
#include "simulator/launch.hpp"
#include "simulator/report/buffer_view.hpp"

#include <string>

namespace clsim {

/// The positions of the elements of one buffer, image, array or variable within its allocation.
class ObjectLayout {
public:
  /// `displayView`, if not null, provides the type in which the buffer is displayed.
  ObjectLayout(const MemoryObject& object, const Launch& launch, const BufferView* displayView);
  /// Creates the layout of a single value of `type`.
  explicit ObjectLayout(const TypeRef& type);

  [[nodiscard]] const std::string& getName() const { return name_; }
  [[nodiscard]] const DataType& getElementType() const { return *elementType_; }
  [[nodiscard]] const std::vector<Component>& getComponents() const { return components_; }
  [[nodiscard]] std::uint64_t getLength() const { return length_; }
  /// Returns the number of elements per row of an image or a multi-dimensional array, and otherwise 0.
  [[nodiscard]] std::uint64_t getRowLength() const;

  [[nodiscard]] ByteRange getElementBytes(std::uint64_t element) const;
  /// Returns the first element that ends after `offset`. The result may be beyond the last element.
  [[nodiscard]] std::uint64_t getElementIndex(std::uint64_t offset) const;
  /// Returns the element that `finding` names, if it belongs to this object.
  [[nodiscard]] std::optional<std::uint64_t> findElement(const Finding& finding) const;
  /// Returns the text after the name: "[2][3]", "(4, 1)", or "" for a non-array variable.
  [[nodiscard]] std::string formatSubscript(std::uint64_t element) const;
  /// Returns "t[0]", "t[0].y", "d[0..3]", "t[0].z..t[1].y" or "byte 1 of d[0]".
  [[nodiscard]] std::string formatName(ByteRange range) const;
  /// Returns "9", "(1, 9, ?, 4)", "{7, 2.5}" or "0x05". `bytes` are the contents of `range`, or a prefix of
  /// them.
  [[nodiscard]] std::string formatValue(ByteRange range, std::span<const TracedByte> bytes) const;
  /// Returns the union of the uninitialized and poison flags of `bytes`, ignoring padding.
  [[nodiscard]] TracedByte mergeInitState(ByteRange range, std::span<const TracedByte> bytes) const;
  /// Returns the first scalar of the element whose contents are `bytes`.
  [[nodiscard]] ScalarValue getFirstScalar(std::span<const TracedByte> bytes) const;

private:
  /// An index range in the flattened list of the components of all elements.
  struct ScalarRange {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    bool isExact = false; ///< Whether the range is non-empty and every scalar is completely covered.
  };

  void setElementType(const TypeRef& type);
  [[nodiscard]] ScalarRange getScalarRange(ByteRange range) const;
  [[nodiscard]] ByteRange getScalarBytes(std::uint64_t scalarIndex) const;
  [[nodiscard]] std::string formatScalarName(std::uint64_t scalarIndex) const;
  [[nodiscard]] std::string formatByteRangeName(ByteRange range) const;

  std::string name_;
  TypeRef elementType_;
  std::vector<Component> components_;
  std::uint64_t length_ = 1;
  std::uint64_t startOffset_ = 0;
  std::vector<std::uint64_t> extents_; ///< Outermost first; empty for a non-array variable.
  std::optional<ImageLayout> image_;
};

} // namespace clsim

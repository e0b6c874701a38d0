#pragma once

// Read-only access to the contents of a buffer or image after a run.

#include "clsim/data_type.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace clsim {

struct ImageLayout;

/// One scalar of a buffer.
struct ScalarValue {
  Scalar scalar = Scalar::Int;
  Word bits = 0;
  bool poison = false; ///< Set if the value is derived from uninitialized memory, so `bits` is arbitrary.

  /// Converts to double, which is exact except for integers above 2^53.
  [[nodiscard]] double real() const;
  /// Compares bits. All poison values are equal.
  friend bool operator==(const ScalarValue& left, const ScalarValue& right) {
    return left.poison == right.poison &&
           (left.poison || (left.scalar == right.scalar && left.bits == right.bits));
  }
};

/// A non-owning view of a buffer or image as a flat list of scalars, one per component, without padding.
struct BufferView {
  std::string name;
  TypeRef type;                 ///< The element type.
  std::vector<Component> parts; ///< The scalar components of `type`.
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner; ///< Keeps `bytes` alive.
  /// Tests a range of `bytes` for poison. Empty if no byte is poison.
  std::function<bool(std::uint64_t offset, std::uint64_t size)> anyPoison;
  std::shared_ptr<const ImageLayout> image; ///< Null for a buffer.
  bool written = false;                     ///< Whether the kernel wrote it.
  /// Whether reports print its values in hexadecimal.
  bool hexadecimal = false;

  /// Returns a view that owns `bytes`, such as a device's results.
  static BufferView fromBytes(std::string name, TypeRef type, std::vector<std::byte> bytes);

  [[nodiscard]] std::uint64_t elements() const { return bytes.size() / type->size; }
  [[nodiscard]] std::uint64_t size() const { return elements() * parts.size(); }
  [[nodiscard]] ScalarValue operator[](std::uint64_t index) const;
  /// Returns the source-level name of the scalar at `index`: "points[3].y".
  [[nodiscard]] std::string getComponentName(std::uint64_t index) const;
};

} // namespace clsim

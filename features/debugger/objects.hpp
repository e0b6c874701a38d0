#pragma once

// Maps the addresses of a launch to its buffers and variables, and formats their names and values.

#include "core/kernel_model.hpp"
#include "simulator/launch.hpp"
#include "simulator/report/buffer_view.hpp"

#include <functional>
#include <map>

namespace clsim::debugger {

/// A byte range within an object, relative to the accessing work-item.
struct Extent {
  ObjectId object = 0;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// A byte range in a canonical form, which is the same for all work-items and aliases that can access it.
struct MemoryLocation {
  ItemId owner;     ///< The work-item (private), the group's first work-item (local), or ItemId{} (global).
  ObjectId storage; ///< Buffers that share an allocation use the id of the first one.
  std::uint64_t offset;
  std::uint64_t size;

  [[nodiscard]] bool overlaps(const MemoryLocation& other) const {
    return owner == other.owner && storage == other.storage && offset < other.offset + other.size &&
           other.offset < offset + size;
  }
};

/// A buffer, an array or a variable, in memory or in registers.
struct DebugObject {
  std::string name;
  AddressSpace space = AddressSpace::Private;
  TypeRef type;         ///< The type of the entire object. A buffer has an array type.
  ObjectId storage = 0; ///< As in MemoryLocation.
  std::uint64_t storageOffset = 0;
  /// The storage before the launch; empty for local and private memory.
  std::span<const std::byte> initialBytes;
  const Allocation* allocation = nullptr;
};

/// Reads the scalar at a byte offset within a value.
using ScalarReader = std::function<ScalarValue(std::uint64_t offset, Scalar scalar)>;

/// The objects of one launch, with functions that format their names and values.
class ObjectTable {
public:
  /// `launch` must not have run, and must outlive this table.
  ObjectTable(const Launch& launch, const KernelModel& kernel);

  /// Returns null if there is no object `id`.
  [[nodiscard]] const DebugObject* find(ObjectId id) const;
  [[nodiscard]] const DebugObject& operator[](ObjectId id) const { return objects_.at(id); }
  /// Returns the canonical location of `extent` when `item` accesses it.
  [[nodiscard]] MemoryLocation locate(ItemId item, const Extent& extent) const;
  /// Returns the `size` bytes at `pointer`. Throws InputError unless they are all within one object.
  [[nodiscard]] Extent resolveExtent(Word pointer, std::uint64_t size) const;

  /// Returns "sums[2]", "v.x", or "in[4]@4" for several elements.
  [[nodiscard]] std::string formatName(const Extent& extent) const;
  /// Returns the type of the subobject that occupies exactly `extent`, or else a byte array.
  [[nodiscard]] TypeRef getType(const Extent& extent) const;
  /// Returns null if the debug information has no pointee type for `pointer`.
  [[nodiscard]] TypeRef getPointeeType(const DataType& pointer) const;

  /// Returns "3", "{x = 1, y = ?}" or "&out[3]". Long arrays are truncated.
  [[nodiscard]] std::string formatValue(const DataType& type, const ScalarReader& read,
                                        bool hexadecimal = false) const;
  [[nodiscard]] std::string formatPointer(const ScalarValue& pointer, const TypeRef& pointee) const;

private:
  const KernelModel& kernel_;
  std::map<ObjectId, DebugObject> objects_;
};

} // namespace clsim::debugger

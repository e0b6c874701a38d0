#pragma once

// Translates a kernel's pointers to host memory, and reports invalid accesses.

#include "runtime/checks/violation_log.hpp"
#include "runtime/execution_control.hpp"
#include "runtime/object_table.hpp"

namespace clsim {

/// An address, split into the `base` pointer whose object determines the bounds, and a byte `displacement`.
struct KernelAddress {
  static constexpr Value kNone{};

  const Value& base;
  const Value& displacement = kNone;
};

enum class AccessIntent : std::uint8_t { Read, Write, Update };

/// The host memory that a valid access refers to.
struct ResolvedAccess {
  Access access;    ///< Only the work-item, the site and the byte range are set initially.
  Storage* storage; ///< Null in private memory.
  std::byte* data;
  std::uint8_t* initShadow; ///< Null if all of the storage is initialized.
  Word pointer;
};

/// Validates addresses. Every load, store, atomic, copy and pixel access goes through this class, unless
/// fast_path.hpp has shown that it is valid.
class AddressChecks {
public:
  AddressChecks(const LaunchContext& launch, const ExecutionRequest& request, ObjectTable& objects,
                ViolationReporter& reporter, ExecutionControl& control)
      : launch_(launch), request_(request), objects_(objects), reporter_(reporter), control_(control) {}

  /// Checks the definedness, bounds, alignment and access mode of `address`, and reports each violation.
  /// Returns nullopt if the access must be skipped.
  std::optional<ResolvedAccess> resolveAccess(WorkItem& item, const MemorySite& site,
                                              const KernelAddress& address, std::uint64_t size,
                                              AccessIntent intent);

  /// Returns AddressSpace::Generic if `pointer` belongs to no object.
  [[nodiscard]] AddressSpace getAddressSpace(Word pointer) const;

private:
  struct ObjectOffset {
    ObjectId object; ///< 0 if the pointer belongs to no object.
    std::uint64_t offset;
  };

  [[nodiscard]] ObjectOffset decodePointer(Word base, Word displacement) const;
  void reportViolation(ItemId item, FindingKind kind, const MemorySite& site, const ObjectOffset& location,
                       std::uint64_t size, bool writes);
  void growObject(ObjectId object, std::uint64_t end);
  void checkShadowConfig(const Binding& binding, std::uint64_t offset, std::uint64_t size, bool writes);

  const LaunchContext& launch_;
  const ExecutionRequest& request_;
  ObjectTable& objects_;
  ViolationReporter& reporter_;
  ExecutionControl& control_;
};

} // namespace clsim

#pragma once

// The violation type and diagnostics for invalid memory accesses.

#include "core/operations.hpp"
#include "runtime/checks/violation.hpp"

namespace clsim {

/// An access that is out of bounds or misaligned, or that violates the object's access mode.
struct MemoryAccessViolation : Violation {
  ObjectId object; ///< 0 for a null pointer, and for a pointer that belongs to no object.
  bool writes;
  std::int64_t offset; ///< The raw address if `object` is 0.
  std::uint64_t size;
  std::uint64_t objectBytes;
  std::int64_t minOffset = offset; ///< The minimum over all occurrences.
  std::int64_t maxOffset = offset;

  [[nodiscard]] const MemorySite& getMemorySite() const { return *asMemorySite(*site); }
  void mergeOccurrence(const MemoryAccessViolation& other) {
    minOffset = std::min(minOffset, other.minOffset);
    maxOffset = std::max(maxOffset, other.maxOffset);
  }
  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<MemoryAccessViolation> violations);
};

} // namespace clsim

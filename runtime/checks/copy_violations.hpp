#pragma once

#include "core/operations.hpp"
#include "runtime/checks/violation.hpp"

namespace clsim {

/// A misuse of an asynchronous copy. `site` is the copy or the wait.
struct AsyncCopyViolation : Violation {
  enum class Error : std::uint8_t { DifferentArguments, NeverAwaited, AccessedInFlight, ZeroStride };

  Error error;
  std::string_view argument;          ///< The name of the first argument that differs between work-items.
  const MemorySite* access = nullptr; ///< The access that overlaps the copy, at `offset` in `object`.
  ObjectId object = 0;
  std::uint64_t offset = 0;

  /// Returns the key to pass to ViolationReporter::report.
  [[nodiscard]] ViolationKey getKey() const {
    return {static_cast<std::uint64_t>(error), access != nullptr ? access->id : 0};
  }
  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<AsyncCopyViolation> violations);
};

} // namespace clsim

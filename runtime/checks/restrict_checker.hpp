#pragma once

// If a byte is modified during a call and accessed through a `restrict` parameter, it must not be accessed
// through any other pointer (C99 6.7.3.1). Two such parameters may therefore share a buffer if they only read
// it, or access disjoint ranges.

#include "runtime/checks/violation_log.hpp"
#include "runtime/object_table.hpp"

#include <unordered_map>

namespace clsim {

/// Checks this rule at run time, for the accesses that restrict_instrumentation.cpp selects.
class RestrictChecker {
public:
  RestrictChecker(const ObjectTable& objects, ViolationReporter& reporter)
      : objects_(objects), reporter_(reporter) {}

  void checkAccess(const WorkItem& item, const op::RestrictCheck& site, Word pointer, Word bytes);

private:
  static constexpr unsigned kBlockBytes = 16;
  /// For each byte, one access through the parameter and one through another pointer. Writes take precedence.
  using Block = std::array<std::array<const op::RestrictCheck*, 2>, kBlockBytes>;
  /// Keyed by address / kBlockBytes.
  using History = std::unordered_map<Word, Block>;

  History& getHistory(const WorkItem& item, const op::RestrictCheck& scope);
  /// Returns whether several objects are bound to the storage of `binding`.
  [[nodiscard]] bool isAliased(const Binding& binding) const;

  const ObjectTable& objects_;
  ViolationReporter& reporter_;
  /// Keyed by the scope's site id and, for a function other than the kernel, the work-item's slot and local
  /// id.
  std::map<std::array<std::uint32_t, 3>, History> histories_;
};

} // namespace clsim

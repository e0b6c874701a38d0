#pragma once

// The violation type and diagnostic for barrier divergence.

#include "runtime/checks/item_position.hpp"
#include "runtime/checks/violation.hpp"

namespace clsim {

/// The work-items of a group or sub-group cannot all reach the same sync point. `occurrences` has the first
/// work-item of each affected group.
struct Divergence : Violation {
  std::uint64_t sequenceNumber; ///< Orders the divergences of an execution by their first occurrence.
  std::vector<ItemPosition> participants;

  void mergeOccurrence(const Divergence& other) {
    sequenceNumber = std::min(sequenceNumber, other.sequenceNumber);
  }
  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<Divergence> divergences);
};

} // namespace clsim

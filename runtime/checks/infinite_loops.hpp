#pragma once

// The violation types and diagnostics for loops that do not terminate.

#include "runtime/checks/item_position.hpp"
#include "runtime/checks/violation.hpp"

namespace clsim {

/// The last read of a work-item in a spin loop.
struct AwaitedRead {
  const Site* site = nullptr;
  ObjectId object = 0;
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  bool isStale = false; ///< Whether the value came from a stale cache, under weak memory.
};

/// Work-items spin forever. `site` is the loop's latch.
struct InfiniteLoop : Violation {
  std::uint64_t unstartedGroupCount;
  AwaitedRead awaited;
  std::vector<ItemPosition> groupPositions; ///< The positions of all work-items in the example's group.

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
    return {{site}, {{site->getLocation()}}};
  }
  static Finding buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<InfiniteLoop> violations);
};

/// The iteration limit was exceeded. `site` is the loop's latch.
struct StepLimitViolation : Violation {
  std::uint64_t stepLimit;
  bool isCombinedLimit; ///< Whether `stepLimit` limits the sum over all work-items.

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& /*formatter*/) const { return {{site}}; }
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<StepLimitViolation> violations);
};

} // namespace clsim

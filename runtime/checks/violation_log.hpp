#pragma once

// Collects the violations that the checks report during one execution.

#include "core/operations.hpp"
#include "core/run_options.hpp"
#include "runtime/checks/violation.hpp"
#include "runtime/observer.hpp"

#include <vector>

namespace clsim {

/// A write to memory from which an uninitialized value was read.
struct LoggedWrite {
  ItemId item;
  const Site* site;
  ObjectId object;
  std::uint32_t size;
  std::uint64_t offset;
};

/// The violations of one execution. Only `violations` affects the verdict; the other members add detail to
/// the diagnostics.
struct ViolationLog {
  ViolationSet violations;

  std::vector<LoggedWrite> writes;
  bool storesUndefinedToLocal = false; ///< Whether an undefined value was stored to local memory.
  /// The first atomic whose order is too weak to synchronize, the first whose scope is too narrow, and the
  /// first `mem_fence`. Race diagnostics mention them as failed attempts to synchronize.
  const op::Atomic* relaxedAtomic = nullptr;
  const op::Atomic* narrowAtomic = nullptr;
  const op::Fence* legacyFence = nullptr;
};

/// Receives violations from the checks, and drops those whose kind is disabled.
class ViolationReporter {
public:
  ViolationReporter(CheckSet checks, const Observers& observers, ViolationSet& violations)
      : checks_(checks), observers_(observers), violations_(violations) {}

  [[nodiscard]] bool isEnabled(FindingKind kind) const { return checks_.contains(kind); }

  /// Notifies the observers of `occurrence`, and records it. Returns the result of
  /// ViolationSet::recordOccurrence.
  template <class Kind>
  Kind* report(ItemId item, Kind occurrence, const ViolationKey& key = {}) {
    notifyObservers(item, *occurrence.site, occurrence.kind);
    return recordOccurrence(item, std::move(occurrence), key);
  }

  // The two steps of report(), for a violation that is detected and recorded at different times.

  void notifyObservers(ItemId item, const Site& site, FindingKind kind) const {
    if (isEnabled(kind))
      observers_.notify(&Observer::onViolation, item, site, kind);
  }

  template <class Kind>
  Kind* recordOccurrence(ItemId item, Kind occurrence, const ViolationKey& key = {}) {
    return isEnabled(occurrence.kind) ? violations_.recordOccurrence(item, std::move(occurrence), key)
                                      : nullptr;
  }

private:
  CheckSet checks_;
  const Observers& observers_;
  ViolationSet& violations_;
};

} // namespace clsim

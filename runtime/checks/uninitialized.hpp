#pragma once

// Reports uses of uninitialized values.

#include "core/value.hpp"
#include "runtime/checks/violation_log.hpp"

namespace clsim {

void reportUndefinedUse(ViolationReporter& reporter, ItemId item, const Site& site, Word origin, ValueUse use,
                        ObjectId destination);

/// Reports a use of `value` if it is undefined, and returns whether it is defined. `destination` is the
/// object that a store writes.
inline bool requireDefined(ViolationReporter& reporter, ItemId item, const Site& site, const Value& value,
                           ValueUse use, ObjectId destination = 0) {
  if (value.undefinedBits != 0)
    reportUndefinedUse(reporter, item, site, value.origin, use, destination);
  return value.undefinedBits == 0;
}

/// Returns whether to report an invalid address. An undefined address has already been reported as
/// uninitialized, unless that check is disabled.
inline bool shouldReportAddress(const ViolationReporter& reporter, bool isDefined) {
  return isDefined || !reporter.isEnabled(FindingKind::Uninitialized);
}

} // namespace clsim

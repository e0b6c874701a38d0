#pragma once

// Detects accesses that conflict with a pending asynchronous copy, and copies that are never waited for.

#include "core/access.hpp"
#include "runtime/checks/violation_log.hpp"
#include "runtime/work_item.hpp"

namespace clsim {

/// An asynchronous copy that its group has not waited for yet.
struct CopyInFlight {
  /// A strided sequence of elements. `object` and `offset` have the same meaning as in Access.
  struct Endpoint {
    ObjectId object = 0;
    std::uint64_t offset = 0;
    std::uint64_t stride = 0;
  };

  const op::AsyncCopy* site;
  Word event;
  std::uint64_t count;
  std::uint64_t startTime; ///< The result of Ordering::onCopyStarted.
  Endpoint source;
  Endpoint destination;
};

/// The pending copies of all groups. Until a group has waited for a copy, it must not access the destination
/// or write the source.
class CopiesInFlight {
public:
  CopiesInFlight(AccessFlags& flags, ViolationReporter& reporter) : flags_(flags), reporter_(reporter) {}

  void add(GroupId group, const CopyInFlight& copy);
  /// Removes and returns the copies of `group` that have `event`.
  std::vector<CopyInFlight> completeEvent(GroupId group, Word event);
  /// Reports `access` if it conflicts with a copy. `start` is the offset of `access.pointerObject` in its
  /// allocation.
  void checkAccess(const WorkItem& item, const Access& access, std::uint64_t start);
  /// Reports the copies that `group` never waited for, unless it was `stopped`.
  void onGroupEnded(GroupId group, bool stopped);

private:
  AccessFlags& flags_;
  ViolationReporter& reporter_;
  std::multimap<GroupId, CopyInFlight> copies_;
};

} // namespace clsim

#pragma once

// An asynchronous copy and its wait are both sync points, but neither orders memory. The copy is performed
// immediately by the pseudo work-item kAsyncCopyItem, so it races with the group's earlier accesses unless a
// barrier separates them. For all other work-items, it completes only at the wait.

#include "runtime/operations/memory.hpp"

#include <span>

namespace clsim {

class AsyncCopies {
public:
  AsyncCopies(Memory& memory, Ordering& ordering, CopiesInFlight& inFlight, ViolationReporter& reporter,
              ExecutionControl& control, CodeVariant variant)
      : memory_(memory), ordering_(ordering), inFlight_(inFlight), reporter_(reporter), control_(control),
        variant_(variant) {}

  /// Perform the copy or the wait for a group. Call them when all of `lanes` have arrived at `site`.
  void startCopy(const op::AsyncCopy& site, std::span<Lane* const> lanes);
  void waitForEvents(const op::WaitEvents& site, std::span<Lane* const> lanes);

private:
  void copyElements(WorkItem& item, const op::AsyncCopy::Operands<Value>& operands, CopyInFlight& copy);
  void readEvents(WorkItem& item, const op::WaitEvents& site);
  void reportArgumentMismatch(const Site& site, ItemId item, std::string_view argument);

  Memory& memory_;
  Ordering& ordering_;
  CopiesInFlight& inFlight_;
  ViolationReporter& reporter_;
  ExecutionControl& control_;
  CodeVariant variant_;
  // These are members because objects on a fiber's stack leak when the execution bails out.
  std::set<Word> events_, firstEvents_, allEvents_;
};

} // namespace clsim

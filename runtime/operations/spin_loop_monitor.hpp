#pragma once

#include "runtime/checks/infinite_loops.hpp"
#include "runtime/work_item.hpp"

#include <map>
#include <set>
#include <vector>

namespace clsim {

class Scheduler;

/// Tracks the memory that each work-item in a possible spin loop depends on, and wakes it when that memory
/// changes.
///
/// A ReadSet has every word that its work-item has accessed since startMonitoring. A change to any of them
/// ends the monitoring.
class SpinLoopMonitor {
public:
  SpinLoopMonitor(AccessFlags& flags, Scheduler& scheduler) : flags_(flags), scheduler_(scheduler) {}

  void startMonitoring(WorkItem& item);
  void stopMonitoring(WorkItem& item);
  /// Restarts the count of accesses. Call when `item` has completed another polling iteration.
  void resetAccessCount(const WorkItem& item) { readSets_.at(item.readSetId).accessCount = 0; }

  /// Adds an access to the read set of `item`. `read` is null for an access that only writes.
  void recordAccess(WorkItem& item, const std::byte* address, std::size_t size, const AwaitedRead* read);
  void wakeReaders(const std::byte* address, std::size_t size);

  [[nodiscard]] AwaitedRead getAwaitedRead(const WorkItem& item) const;

private:
  using WordAddress = std::uintptr_t;

  struct ReadSet {
    WorkItem* item;
    std::vector<WordAddress> words;
    AwaitedRead lastRead;
    std::uint32_t accessCount = 0;
  };

  AccessFlags& flags_;
  Scheduler& scheduler_;
  std::map<std::uint64_t, ReadSet> readSets_;
  std::set<std::pair<WordAddress, std::uint64_t>> watchers_; ///< Pairs of a word and a read set id.
  std::uint64_t lastReadSetId_ = 0;
};

} // namespace clsim

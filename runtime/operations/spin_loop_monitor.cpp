#include "runtime/operations/spin_loop_monitor.hpp"

#include "scheduler/scheduler.hpp"

#include <cassert>

namespace clsim {
namespace {

/// A work-item that makes this many accesses without another polling iteration has left the spin loop.
constexpr std::uint32_t kMaxAccessesPerIteration = 1U << 16U;

std::uintptr_t getWordAddress(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) / 4;
}

} // namespace

void SpinLoopMonitor::startMonitoring(WorkItem& item) {
  assert(item.readSetId == 0 && "a work-item has at most one read set");
  item.readSetId = ++lastReadSetId_;
  readSets_.emplace_hint(readSets_.end(), item.readSetId, ReadSet{&item});
  flags_.set(AccessFlags::kSpinMonitored, true);
}

void SpinLoopMonitor::stopMonitoring(WorkItem& item) {
  const auto readSet = readSets_.find(item.readSetId);
  for (const WordAddress word : readSet->second.words)
    watchers_.erase({word, item.readSetId});
  readSets_.erase(readSet);
  item.readSetId = 0;
  flags_.set(AccessFlags::kSpinMonitored, !readSets_.empty());
}

void SpinLoopMonitor::recordAccess(WorkItem& item, const std::byte* address, std::size_t size,
                                   const AwaitedRead* read) {
  ReadSet& readSet = readSets_.at(item.readSetId);
  if (++readSet.accessCount > kMaxAccessesPerIteration) {
    item.lane->sharedProgress = LoopProgress::Advancing;
    return stopMonitoring(item);
  }
  for (WordAddress word = getWordAddress(address); word <= getWordAddress(address + size - 1); ++word)
    if (watchers_.emplace(word, item.readSetId).second)
      readSet.words.push_back(word);
  if (read != nullptr && (!readSet.lastRead.isStale || read->isStale))
    readSet.lastRead = *read;
}

void SpinLoopMonitor::wakeReaders(const std::byte* address, std::size_t size) {
  for (;;) {
    const auto watcher = watchers_.lower_bound({getWordAddress(address), 0});
    if (watcher == watchers_.end() || watcher->first > getWordAddress(address + size - 1))
      return;
    WorkItem& item = *readSets_.at(watcher->second).item;
    stopMonitoring(item);
    scheduler_.wakeLane(*item.lane);
  }
}

AwaitedRead SpinLoopMonitor::getAwaitedRead(const WorkItem& item) const {
  return item.readSetId != 0 ? readSets_.at(item.readSetId).lastRead : AwaitedRead{};
}

} // namespace clsim

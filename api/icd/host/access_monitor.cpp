#include "api/icd/host/access_monitor.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/monitor_thread.hpp"
#include "api/icd/host/threads.hpp"
#include "core/page_buffer.hpp"

#include <algorithm>
#include <vector>

namespace clsim::icd {
namespace {

/// Limits the number of system calls for a monitor with many ranges.
constexpr std::size_t kMaxPageRangeCount = 8;

struct ArmedTrap {
  AccessMonitor* monitor;
  Trap* trap;
  int priority = 0; ///< 0 for a page trap. A new watchpoint may evict one of equal or lower priority.
};

/// Returns the armed traps of all monitors, oldest first.
std::vector<ArmedTrap>& getArmedTraps() {
  return getSingleton<std::vector<ArmedTrap>>();
}

/// Returns whether a watchpoint is available for `priority`, after evicting the lowest-priority one if
/// needed.
bool reserveWatchpoint(int priority) {
  std::vector<ArmedTrap>& armedTraps = getArmedTraps();
  if (std::ranges::count_if(armedTraps, &ArmedTrap::priority) < std::ptrdiff_t{kWatchpointCount})
    return true;
  const auto victim = std::ranges::min_element(armedTraps, {}, [](const ArmedTrap& entry) {
    return entry.priority != 0 ? entry.priority : INT32_MAX;
  });
  if (victim->priority > priority || victim->trap->getViolation() != nullptr)
    return false;
  victim->trap->disarm();
  armedTraps.erase(victim);
  return true;
}

bool isProtectableMemory(ByteRange pages) {
  return !pages.overlaps(HostThread::getCurrent()->getStackRange()) &&
         isWritablePage(reinterpret_cast<void*>(pages.begin)) &&
         isWritablePage(reinterpret_cast<void*>(pages.end - 1));
}

} // namespace

AccessMonitor::AccessMonitor(ViolationHandler onViolation) : onViolation_(std::move(onViolation)) {
  startMonitorThread();
}

AccessMonitor::~AccessMonitor() {
  reportViolations();
  disarm();
}

void AccessMonitor::monitorPages(const ByteSet& pages, MonitoredAccess monitoredAccess) {
  for (const ByteRange range :
       pages.getRanges().first(std::min(pages.getRanges().size(), kMaxPageRangeCount)))
    if (Trap* trap = protectPages(range, monitoredAccess))
      getArmedTraps().push_back({this, trap});
}

void AccessMonitor::monitorHostMemory(const ByteSet& bytes, MonitoredAccess monitoredAccess) {
  const auto [begin, end] = bytes.getBounds();
  // The first byte stays unprotected, so a system call that fills the range modifies it, and the later
  // comparison detects that.
  ByteSet pages = bytes.subtract(ByteSet({begin, begin + 1})).roundInward(getPageSize());
  if (!pages.empty() && !isProtectableMemory(pages.getBounds()))
    pages = {};
  const ByteSet unprotectedBytes = bytes.subtract(pages);
  // A read cannot be detected by comparison, so watchpoints for reads have higher priority.
  const int priority = monitoredAccess == MonitoredAccess::AnyAccess ? 5 : 2;
  monitorWord(begin, unprotectedBytes, monitoredAccess, priority);
  if (end - begin > sizeof(std::uint64_t))
    monitorWord(end - 1, unprotectedBytes, monitoredAccess, priority - 1);
  if (end - begin > 2 * sizeof(std::uint64_t) && monitoredAccess == MonitoredAccess::AnyAccess) {
    monitorWord(begin + (end - begin) / 2, unprotectedBytes, monitoredAccess, priority - 2);
    monitorWord(begin + sizeof(std::uint64_t), unprotectedBytes, monitoredAccess, 1);
  }
  monitorPages(pages, monitoredAccess);
}

void AccessMonitor::monitorWord(std::uint64_t address, const ByteSet& bytes, MonitoredAccess monitoredAccess,
                                int priority) {
  const auto enclosingRange = std::ranges::upper_bound(bytes.getRanges(), address, {}, &ByteRange::end);
  if (enclosingRange == bytes.getRanges().end() || !enclosingRange->contains(address) ||
      !reserveWatchpoint(priority))
    return;
  std::uint64_t size = sizeof(std::uint64_t);
  while (address / size * size < enclosingRange->begin || address / size * size + size > enclosingRange->end)
    size /= 2;
  const std::uint64_t start = address / size * size;
  if (Trap* trap = setWatchpoint({start, start + size}, *enclosingRange, monitoredAccess))
    getArmedTraps().push_back({this, trap, priority});
}

void AccessMonitor::disarm() {
  std::erase_if(getArmedTraps(), [&](const ArmedTrap& entry) {
    if (entry.monitor == this)
      entry.trap->disarm();
    return entry.monitor == this;
  });
}

void AccessMonitor::reportViolations() {
  if (!Trap::consumeTriggerFlag())
    return;
  const auto isTriggered = [](const ArmedTrap& entry) { return entry.trap->getViolation() != nullptr; };
  for (auto triggered = std::ranges::find_if(getArmedTraps(), isTriggered);
       triggered != getArmedTraps().end(); triggered = std::ranges::find_if(getArmedTraps(), isTriggered)) {
    AccessMonitor& monitor = *triggered->monitor;
    monitor.onViolation_(*triggered->trap->getViolation());
    monitor.disarm();
  }
}

void AccessMonitor::disarmAll() {
  while (!getArmedTraps().empty())
    getArmedTraps().back().monitor->disarm();
}

} // namespace clsim::icd

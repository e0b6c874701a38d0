// A Trap that uses mprotect and a SIGSEGV handler.

#include "api/icd/host/chained_signal_handler.hpp"
#include "api/icd/host/trap.hpp"
#include "api/icd/reporter.hpp"
#include "core/page_buffer.hpp"

#include <cerrno>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace clsim::icd {
namespace {

void handleSegfault(int /*signal*/, siginfo_t* info, void* context);

constinit ChainedSignalHandler segfaultHandler(SIGSEGV, handleSegfault);

bool setProtection(ByteRange pages, int protection) {
  return mprotect(reinterpret_cast<void*>(pages.begin), pages.size(), protection) == 0;
}

class PageTrap final : public Trap {
public:
  bool armPages(ByteRange pages, MonitoredAccess monitoredAccess) {
    begin_ = pages.begin;
    end_ = pages.end;
    monitoredAccess_ = monitoredAccess;
    state_ = State::Armed;
    if (setProtection(pages, monitoredAccess == MonitoredAccess::WritesOnly ? PROT_READ : PROT_NONE))
      return true;
    disarm();
    return false;
  }

  void disarm() override {
    excludeHandlers();
    // The host may have unmapped the pages, and another mapping may be there now.
    const auto* firstPage = reinterpret_cast<const void*>(begin_.load());
    if (monitoredAccess_ == MonitoredAccess::WritesOnly ? !isWritablePage(firstPage)
                                                        : !isReadablePage(firstPage))
      setProtection(getPages(), PROT_READ | PROT_WRITE);
    state_ = State::Free;
    segfaultHandler.releaseSignal();
  }

  /// Returns whether `address` belongs to this trap, in which case the faulting access is retried.
  bool trigger(std::uint64_t address, bool writes, std::uintptr_t instruction) {
    if (isFree() || !getPages().contains(address))
      return false;
    if (beginTrigger()) {
      setProtection(getPages(), PROT_READ | PROT_WRITE);
      finishTrigger({address, writes || monitoredAccess_ == MonitoredAccess::WritesOnly,
                     HostStack::captureFrom(instruction, false)});
    }
    return true;
  }

  [[nodiscard]] ByteRange getPages() const { return {begin_, end_}; }

private:
  std::atomic<std::uint64_t> begin_ = 0;
  std::atomic<std::uint64_t> end_ = 0;
  MonitoredAccess monitoredAccess_ = MonitoredAccess::AnyAccess;
};

/// The count is limited because each trap splits a virtual memory area, and Linux limits those per process.
constinit std::array<PageTrap, 512> pageTraps;
std::size_t usedTrapCount = 0;

bool isWrite([[maybe_unused]] const void* context, [[maybe_unused]] const void* address) {
#ifdef __x86_64__
  constexpr greg_t kWriteBit = 2;
  return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0;
#else
  return isReadablePage(address);
#endif
}

void handleSegfault(int /*signal*/, siginfo_t* info, void* context) {
  const int savedErrno = errno;
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  const std::uintptr_t instruction = getInterruptedAddress(context);
  const bool writes = isWrite(context, info->si_addr);
  const auto triggersTrap = [&] {
    return std::ranges::any_of(pageTraps,
                               [&](PageTrap& trap) { return trap.trigger(address, writes, instruction); });
  };
  // Another thread may disarm a trap and arm a new one between the fault and this check.
  const bool isHandled =
      info->si_code == SEGV_ACCERR && address != instruction &&
      (triggersTrap() || (writes ? isWritablePage(info->si_addr) : isReadablePage(info->si_addr)) ||
       triggersTrap());
  errno = savedErrno;
  if (!isHandled)
    segfaultHandler.forwardSignal(info, context);
}

} // namespace

std::uint64_t getPageSize() {
  static const std::uint64_t pageSize = sysconf(_SC_PAGESIZE);
  return pageSize;
}

Trap* protectPages(ByteRange pages, MonitoredAccess monitoredAccess) {
  const std::span usedTraps = std::span(pageTraps).first(usedTrapCount);
  if (std::ranges::any_of(
          usedTraps, [&](const PageTrap& trap) { return !trap.isFree() && trap.getPages().overlaps(pages); }))
    return nullptr;
  auto* trap = std::ranges::find_if(pageTraps, &Trap::isFree);
  if (trap == pageTraps.end())
    return nullptr;
  if (!segfaultHandler.acquireSignal()) {
    reportUnmonitored("memory pages: the program blocks SIGSEGV, or has replaced its handler");
    return nullptr;
  }
  usedTrapCount = std::max<std::size_t>(usedTrapCount, trap - pageTraps.begin() + 1);
  return trap->armPages(pages, monitoredAccess) ? trap : nullptr;
}

} // namespace clsim::icd

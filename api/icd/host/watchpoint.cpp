// A Trap that uses a hardware watchpoint, set through perf_event_open and signaled with SIGURG.

#include "api/icd/host/chained_signal_handler.hpp"
#include "api/icd/host/threads.hpp"
#include "api/icd/host/trap.hpp"
#include "api/icd/reporter.hpp"

#include <cerrno>
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <optional>
#include <span>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

namespace clsim::icd {

#ifdef __x86_64__
namespace {

void handleWatchpointSignal(int /*signal*/, siginfo_t* info, void* context);

/// Few programs use SIGURG, and it is ignored by default if it arrives after the handler is removed.
constinit ChainedSignalHandler watchpointHandler(SIGURG, handleWatchpointSignal);

/// Classifies watchpoint hits inside libc. Its string functions load full vectors, and so read past the range
/// that the caller passed. Only some hits therefore show that the program accessed the watched word.
class LibcInfo {
public:
  [[nodiscard]] bool containsCode(std::uintptr_t code) const { return codeRange_.contains(code); }

  [[nodiscard]] bool isIntentionalRead(const mcontext_t& registers, ByteRange word,
                                       ByteRange monitoredRange) const {
    constexpr std::uint64_t kMaxOverreadSize = 256;
    const void* function = findFunctionStart(reinterpret_cast<void*>(registers.gregs[REG_RIP]));
    return function == memmove_ ||
           (function == memcmp_ && (monitoredRange.contains(registers.gregs[REG_RDI]) ||
                                    monitoredRange.contains(registers.gregs[REG_RSI]))) ||
           std::min(word.begin - monitoredRange.begin, monitoredRange.end - word.end) >= kMaxOverreadSize;
  }

private:
  static const void* findFunctionStart(void* code) {
    return _Unwind_FindEnclosingFunction(static_cast<char*>(code) + 1);
  }

  static ByteRange findSegment(const void* code) {
    ByteRange segmentRange{reinterpret_cast<std::uintptr_t>(code), 0};
    const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
      ByteRange& range = *static_cast<ByteRange*>(data);
      for (const ElfW(Phdr) & header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
        const std::uintptr_t start = module->dlpi_addr + header.p_vaddr;
        if (const ByteRange segment{start, start + header.p_memsz};
            header.p_type == PT_LOAD && segment.contains(range.begin)) {
          range = segment;
          return 1;
        }
      }
      return 0;
    };
    dl_iterate_phdr(visit, &segmentRange);
    return segmentRange;
  }

  void* handle_ = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
  const void* memmove_ = findFunctionStart(dlsym(handle_, "memmove"));
  const void* memcmp_ = findFunctionStart(dlsym(handle_, "memcmp"));
  ByteRange codeRange_ = findSegment(dlsym(handle_, "memmove"));
};

const LibcInfo& getLibcInfo() {
  static const LibcInfo libcInfo;
  return libcInfo;
}

class Watchpoint final : public Trap {
public:
  /// Sets the watchpoint on `word`. Returns false if the word cannot be read or perf_event_open fails.
  bool armWord(ByteRange word, ByteRange monitoredRange, MonitoredAccess monitoredAccess) {
    word_ = word;
    monitoredRange_ = monitoredRange;
    monitoredAccess_ = monitoredAccess;
    initialValue_ = readWatchedWord();
    if (!initialValue_)
      return false;
    perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT, .size = sizeof attributes};
    attributes.sample_period = 1;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    attributes.bp_type = monitoredAccess == MonitoredAccess::WritesOnly ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
    attributes.bp_addr = word.begin;
    attributes.bp_len = word.size();
    descriptor_ =
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor_ < 0)
      return false;
    state_ = State::Armed;
    ownerPid_ = getpid();
    const f_owner_ex owner{F_OWNER_TID, getThreadId()};
    fcntl(descriptor_, F_SETOWN_EX, &owner);
    fcntl(descriptor_, F_SETSIG, SIGURG);
    fcntl(descriptor_, F_SETFL, O_ASYNC);
    return true;
  }

  void disarm() override {
    excludeHandlers();
    // A forked child shares the perf event, so closing the descriptor does not disable it, and the child must
    // not disable it. If the ioctl fails, the host has closed the descriptor, and its number may have been
    // reused.
    if (ownerPid_ != getpid() || ioctl(descriptor_, PERF_EVENT_IOC_DISABLE, 0) == 0)
      close(descriptor_);
    state_ = State::Free;
    watchpointHandler.releaseSignal();
  }

  /// Returns whether the signal belongs to this watchpoint. The signal arrives just after the access.
  bool trigger(int descriptor, const void* context) {
    if (isFree() || descriptor != descriptor_)
      return false;
    if (!beginTrigger())
      return true;
    ioctl(descriptor_, PERF_EVENT_IOC_DISABLE, 0);
    const std::uintptr_t nextInstruction = getInterruptedAddress(context);
    const bool hasChanged = readWatchedWord() != initialValue_;
    if (hasChanged || !getLibcInfo().containsCode(nextInstruction) ||
        getLibcInfo().isIntentionalRead(static_cast<const ucontext_t*>(context)->uc_mcontext, word_,
                                        monitoredRange_)) {
      finishTrigger({word_.begin, hasChanged || monitoredAccess_ == MonitoredAccess::WritesOnly,
                     HostStack::captureFrom(nextInstruction)});
    } else {
      ioctl(descriptor_, PERF_EVENT_IOC_ENABLE, 0);
      state_ = State::Armed;
    }
    return true;
  }

private:
  /// Reads through a system call, because the page may be protected or unmapped, or the word may have another
  /// watchpoint.
  [[nodiscard]] std::optional<std::uint64_t> readWatchedWord() const {
    std::uint64_t bits = 0;
    const iovec localBuffer{&bits, word_.size()};
    const iovec watchedBuffer{reinterpret_cast<void*>(word_.begin), word_.size()};
    return process_vm_readv(getpid(), &localBuffer, 1, &watchedBuffer, 1, 0) > 0 ? std::optional(bits)
                                                                                 : std::nullopt;
  }

  ByteRange word_;
  ByteRange monitoredRange_;
  MonitoredAccess monitoredAccess_ = MonitoredAccess::AnyAccess;
  std::optional<std::uint64_t> initialValue_;
  std::atomic<int> descriptor_ = -1;
  pid_t ownerPid_ = 0;
};

constinit std::array<Watchpoint, kWatchpointCount> watchpoints;

void handleWatchpointSignal(int /*signal*/, siginfo_t* info, void* context) {
  const int savedErrno = errno;
  const bool isHandled =
      info->si_code == POLL_IN && std::ranges::any_of(watchpoints, [&](Watchpoint& watchpoint) {
        return watchpoint.trigger(info->si_fd, context);
      });
  errno = savedErrno;
  if (!isHandled)
    watchpointHandler.forwardSignal(info, context);
}

} // namespace

Trap* setWatchpoint(ByteRange word, ByteRange monitoredRange, MonitoredAccess monitoredAccess) {
  auto* watchpoint = std::ranges::find_if(watchpoints, &Trap::isFree);
  if (watchpoint == watchpoints.end())
    return nullptr;
  getLibcInfo(); // Initialize it now; that is not safe in a signal handler.
  if (!watchpointHandler.acquireSignal()) {
    reportUnmonitored(
        "reads of small ranges of the host's memory: the program blocks SIGURG, or has replaced its handler");
    return nullptr;
  }
  if (watchpoint->armWord(word, monitoredRange, monitoredAccess))
    return watchpoint;
  reportUnmonitored("reads of small ranges of the host's memory: hardware watchpoints are unavailable");
  watchpointHandler.releaseSignal();
  return nullptr;
}
#else
Trap* setWatchpoint(ByteRange /*word*/, ByteRange /*monitoredRange*/, MonitoredAccess /*monitoredAccess*/) {
  reportUnmonitored("reads of small ranges of the host's memory: clsim has watchpoints only on x86-64");
  return nullptr;
}
#endif

} // namespace clsim::icd

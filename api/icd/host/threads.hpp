#pragma once

// Inspects the host's threads, to determine whether they are running or waiting.

#include "core/byte_set.hpp"

#include <atomic>
#include <chrono>
#include <memory>
#include <sys/types.h>

namespace clsim::icd {

/// A host thread that has called OpenCL.
class HostThread {
public:
  static const std::shared_ptr<HostThread>& getCurrent();

  /// Marks the calling thread as inside an OpenCL call, for the lifetime of the object.
  class CallScope {
  public:
    CallScope() : thread_(*getCurrent()) { thread_.changeCallDepth(1); }
    ~CallScope() { thread_.changeCallDepth(-1); }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;

  private:
    HostThread& thread_;
  };

  /// The state of the thread, as another thread observes it.
  struct ThreadSnapshot {
    bool isInCall = false;
    bool isRunnable = false; ///< False if it is sleeping, blocked or has exited.
    std::uint64_t transitionCount = 0;
    std::chrono::nanoseconds cpuTime{};
  };
  [[nodiscard]] ThreadSnapshot takeSnapshot() const;
  /// Returns the address range of the thread's stack. Must be called on that thread.
  [[nodiscard]] ByteRange getStackRange();

private:
  HostThread();
  void changeCallDepth(int delta) {
    callDepth_ += delta;
    ++transitionCount_;
  }

  pid_t threadId_;
  clockid_t cpuClock_{};
  std::atomic<int> callDepth_ = 0;
  std::atomic<std::uint64_t> transitionCount_ = 0; ///< Entries to and exits from OpenCL calls.
  ByteRange stackRange_;
};

/// Returns whether any other thread of the process is runnable.
bool isAnotherThreadRunnable();

/// Returns the kernel thread id of the calling thread.
pid_t getThreadId();

} // namespace clsim::icd

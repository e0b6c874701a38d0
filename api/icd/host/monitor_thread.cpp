#include "api/icd/host/monitor_thread.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/access_monitor.hpp"
#include "api/icd/host/deferred_callbacks.hpp"

#include <csignal>
#include <semaphore.h>
#include <thread>

namespace clsim::icd {
namespace {

sem_t wakeSemaphore;
bool isMonitorStarted = false;
bool isMonitorStopped = false;

void runMonitorLoop() {
  constexpr long kPollNanoseconds = 500'000;
  constexpr long kNanosecondsPerSecond = 1'000'000'000;
  for (bool hasDeferredCallbacks = false;;) {
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline = {deadline.tv_sec + (deadline.tv_nsec + kPollNanoseconds) / kNanosecondsPerSecond,
                (deadline.tv_nsec + kPollNanoseconds) % kNanosecondsPerSecond};
    if (hasDeferredCallbacks)
      sem_timedwait(&wakeSemaphore, &deadline);
    else
      sem_wait(&wakeSemaphore);
    const ApiLock lock;
    if (isMonitorStopped)
      return;
    AccessMonitor::reportViolations();
    hasDeferredCallbacks = releaseAwaitedCallbacks();
  }
}

} // namespace

void startMonitorThread() {
  if (isMonitorStarted)
    return;
  sem_init(&wakeSemaphore, 0, 0);
  // The host's signals must go to its own threads. SIGSEGV stays unblocked because a callback may access a
  // protected page.
  sigset_t blockedSignals;
  sigset_t previousMask;
  sigfillset(&blockedSignals);
  sigdelset(&blockedSignals, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &blockedSignals, &previousMask);
  std::thread(runMonitorLoop).detach();
  pthread_sigmask(SIG_SETMASK, &previousMask, nullptr);
  isMonitorStarted = true;
}

void wakeMonitorThread() {
  sem_post(&wakeSemaphore);
}

void stopMonitorThread() {
  isMonitorStopped = true;
}

void resetMonitorThreadAfterFork() {
  isMonitorStarted = false;
}

} // namespace clsim::icd

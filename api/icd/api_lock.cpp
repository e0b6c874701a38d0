#include "api/icd/api_lock.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

namespace clsim::icd {
namespace {

/// A mutex that records which thread holds it.
struct OwnerTrackingMutex {
  void lock() {
    mutex.lock();
    owner.store(pthread_self(), std::memory_order_relaxed);
  }
  void unlock() {
    owner.store({}, std::memory_order_relaxed);
    mutex.unlock();
  }

  std::mutex mutex;
  std::atomic<pthread_t> owner{};
};

struct LockState {
  OwnerTrackingMutex mutex;
  std::condition_variable_any stateChanged;
  std::list<std::function<void()>> pendingCallbacks;
};

LockState& getLockState() {
  return getSingleton<LockState>();
}

} // namespace

void lockApi() {
  getLockState().mutex.lock();
}

void unlockApi() {
  getLockState().mutex.unlock();
}

ApiLock::~ApiLock() {
  runPendingCallbacks();
  unlockApi();
}

bool isApiLockHeld() {
  return getLockState().mutex.owner.load(std::memory_order_relaxed) == pthread_self();
}

void postHostCallback(std::function<void()> callback) {
  getLockState().pendingCallbacks.push_back(std::move(callback));
}

void runPendingCallbacks() {
  // Move the batch out of the list first. Otherwise an OpenCL call in one callback would run the next
  // callback.
  while (!getLockState().pendingCallbacks.empty()) {
    std::list<std::function<void()>> batch;
    batch.swap(getLockState().pendingCallbacks);
    const ScopedApiUnlock unlocked;
    for (const std::function<void()>& callback : batch)
      callback();
  }
}

void waitForNotification() {
  getLockState().stateChanged.wait_for(getLockState().mutex, std::chrono::milliseconds(100));
}

void notifyWaiters() {
  getLockState().stateChanged.notify_all();
}

} // namespace clsim::icd

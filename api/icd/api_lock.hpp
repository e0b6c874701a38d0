#pragma once

// One mutex protects every OpenCL object. Entry points hold it, and release it only to compile, to run a
// kernel, to wait, and to run a host callback.

#include <functional>

namespace clsim::icd {

/// Returns the process-wide instance of `T`. It is never destroyed, because hosts release OpenCL objects from
/// their own static destructors.
template <class T>
T& getSingleton() {
  static T* const instance = new T();
  return *instance;
}

/// For the scoped classes below, and for `fork`, whose child needs consistent objects and an unlocked mutex.
void lockApi();
void unlockApi();

/// Holds the API lock for the duration of an entry point.
class ApiLock {
public:
  ApiLock() { lockApi(); }
  /// Runs the pending host callbacks before it unlocks.
  ~ApiLock();
  ApiLock(const ApiLock&) = delete;
  ApiLock& operator=(const ApiLock&) = delete;
};

/// Releases the API lock, which the caller holds, for the lifetime of the object.
class ScopedApiUnlock {
public:
  ScopedApiUnlock() { unlockApi(); }
  ~ScopedApiUnlock() { lockApi(); }
  ScopedApiUnlock(const ScopedApiUnlock&) = delete;
  ScopedApiUnlock& operator=(const ScopedApiUnlock&) = delete;
};

/// Reacquires the lock inside a ScopedApiUnlock.
class ScopedApiRelock {
public:
  ScopedApiRelock() { lockApi(); }
  ~ScopedApiRelock() { unlockApi(); }
  ScopedApiRelock(const ScopedApiRelock&) = delete;
  ScopedApiRelock& operator=(const ScopedApiRelock&) = delete;
};

/// Returns whether the calling thread holds the lock. Async-signal-safe.
bool isApiLockHeld();

/// Queues `callback`. It runs without the lock, so it may call OpenCL, and is destroyed with the lock held.
void postHostCallback(std::function<void()> callback);
void runPendingCallbacks();

/// Releases the lock until another thread calls notifyWaiters(), or for at most 100 ms.
void waitForNotification();
void notifyWaiters();

} // namespace clsim::icd

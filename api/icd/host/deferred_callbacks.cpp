#include "api/icd/host/deferred_callbacks.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/monitor_thread.hpp"
#include "api/icd/host/threads.hpp"
#include "api/icd/reporter.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace clsim::icd {
namespace {

using namespace std::chrono_literals;

struct DeferredCallback {
  CommandStateRef command;
  const void* function;
  std::shared_ptr<HostThread> thread;
};

/// Decides whether a thread is waiting, from the snapshots taken since it registered its oldest deferred
/// callback.
class IdleDetector {
public:
  bool isThreadWaiting(const HostThread::ThreadSnapshot& snapshot) {
    constexpr auto kSpinThreshold = 20ms;
    constexpr auto kDeferralTimeout = 1s;
    if (lastSnapshot_ && lastSnapshot_->transitionCount == snapshot.transitionCount && !snapshot.isInCall)
      spinTime_ += snapshot.cpuTime - lastSnapshot_->cpuTime;
    lastSnapshot_ = snapshot;
    return !snapshot.isInCall && (!snapshot.isRunnable || spinTime_ > kSpinThreshold ||
                                  std::chrono::steady_clock::now() - startTime_ > kDeferralTimeout);
  }

private:
  std::optional<HostThread::ThreadSnapshot> lastSnapshot_;
  std::chrono::nanoseconds spinTime_{};
  std::chrono::steady_clock::time_point startTime_ = std::chrono::steady_clock::now();
};

struct DeferralState {
  std::vector<DeferredCallback> deferredCallbacks;
  std::map<std::shared_ptr<HostThread>, IdleDetector> detectors;
  /// Callback functions that the host has already waited for. Deferring them again would only slow it down.
  std::set<const void*> awaitedFunctions;
};

DeferralState& getDeferralState() {
  return getSingleton<DeferralState>();
}

} // namespace

void deferCallback(const CommandStateRef& command, const void* function, std::function<void()> callback) {
  command->syncActions.emplace_back([callback = std::move(callback)] { postHostCallback(callback); });
  if (!getHostOptions().defersCompletion() || getDeferralState().awaitedFunctions.contains(function))
    return markHostSynchronized({command});
  startMonitorThread();
  if (getDeferralState().deferredCallbacks.empty())
    wakeMonitorThread();
  getDeferralState().deferredCallbacks.push_back({command, function, HostThread::getCurrent()});
  getDeferralState().detectors.try_emplace(HostThread::getCurrent());
}

void releaseDeferredCallbacks() {
  getDeferralState().detectors.clear();
  for (const DeferredCallback& entry : std::exchange(getDeferralState().deferredCallbacks, {}))
    markHostSynchronized({entry.command});
}

bool releaseAwaitedCallbacks() {
  auto& [deferredCallbacks, detectors, awaitedFunctions] = getDeferralState();
  std::erase_if(deferredCallbacks,
                [](const DeferredCallback& entry) { return entry.command->isHostSynchronized(); });
  CommandStateList awaitedCommands;
  for (auto detector = detectors.begin(); detector != detectors.end();) {
    const std::shared_ptr<HostThread> thread = detector->first;
    const bool hasDeferredCallback =
        std::ranges::find(deferredCallbacks, thread, &DeferredCallback::thread) != deferredCallbacks.end();
    if (hasDeferredCallback && !detector->second.isThreadWaiting(thread->takeSnapshot())) {
      ++detector;
      continue;
    }
    detector = detectors.erase(detector);
    for (const DeferredCallback& entry : deferredCallbacks)
      if (entry.thread == thread) {
        awaitedCommands.push_back(entry.command);
        awaitedFunctions.insert(entry.function);
      }
  }
  markHostSynchronized(awaitedCommands);
  return !deferredCallbacks.empty();
}

} // namespace clsim::icd

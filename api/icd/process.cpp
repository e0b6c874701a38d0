#include "api/icd/process.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/engine_call.hpp"
#include "api/icd/host/access_monitor.hpp"
#include "api/icd/host/monitor_thread.hpp"
#include "api/icd/leaks.hpp"
#include "api/icd/reporter.hpp"
#include "core/crash.hpp"

#include <csignal>
#include <cstdlib>
#include <pthread.h>

namespace clsim::icd {
namespace {

bool isExiting = false;

void resetChildAfterFork() {
  resetMonitorThreadAfterFork();
  AccessMonitor::disarmAll();
  excludeInheritedObjects();
  unlockApi();
}

/// A fatal signal that the host does not handle stays fatal, but first prints a message if clsim was
/// compiling or running a kernel.
void installCrashHandlers() {
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  action.sa_handler = [](int signal) {
    if (activeEngineCallCount != 0)
      printCrashReport("the process crashed while clsim was compiling or running a kernel");
    std::raise(signal);
  };
  for (const int signal : kCrashSignals)
    if (struct sigaction currentAction{};
        sigaction(signal, nullptr, &currentAction) == 0 && currentAction.sa_handler == SIG_DFL)
      sigaction(signal, &action, nullptr);
}

void handleExit() {
  const ApiLock lock;
  isExiting = true;
  stopMonitorThread();
  AccessMonitor::reportViolations();
  AccessMonitor::disarmAll();
  prepareLeakReport();
}

/// This runs after the host's own exit handlers and static destructors, which may still release objects.
[[gnu::destructor]] void finalizeProcess() {
  if (!isExiting)
    return;
  const ApiLock lock;
  AccessMonitor::disarmAll();
  reportLeaks();
  finishReport();
}

} // namespace

void installProcessHooks() {
  pthread_atfork(lockApi, unlockApi, resetChildAfterFork);
  std::atexit(handleExit);
  installCrashHandlers();
}

} // namespace clsim::icd

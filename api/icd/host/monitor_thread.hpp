// The monitor thread is the only thread that the ICD creates, and starts on demand. It works while the host
// is outside OpenCL: it reports trapped accesses, which a signal handler cannot do, and runs the deferred
// callbacks that the host is waiting for.
#pragma once

namespace clsim::icd {

/// Starts the thread unless it is running. Requires the API lock.
void startMonitorThread();
/// Makes the thread check for triggered traps and awaited callbacks. Async-signal-safe.
void wakeMonitorThread();
/// Makes the thread exit when it next wakes. Called at process exit.
void stopMonitorThread();
/// Called in a forked child, which does not inherit the thread.
void resetMonitorThreadAfterFork();

} // namespace clsim::icd

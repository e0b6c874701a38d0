// A completion callback tells the host that a command has finished, so running it makes the command
// host-synchronized. Running it immediately would order the command before everything that the host does
// next. It is therefore deferred until the command is host-synchronized in another way, or until the thread
// that registered it sleeps, blocks or spins. Timing affects only whether a callback hides a bug; it never
// causes a finding.
#pragma once

#include "api/icd/command_state.hpp"

namespace clsim::icd {

/// Posts `callback` when the finished `command` becomes host-synchronized. `function` is the host's function
/// pointer.
void deferCallback(const CommandStateRef& command, const void* function, std::function<void()> callback);
/// Releases all deferred callbacks. Called when the host waits for something that a callback may cause.
void releaseDeferredCallbacks();
/// Releases the callbacks whose threads appear to be waiting. Returns whether any remain deferred.
bool releaseAwaitedCallbacks();

} // namespace clsim::icd

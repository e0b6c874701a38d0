#pragma once

#include <functional>

namespace clsim {

/// Runs `task` on a thread with a large stack, and rethrows its exception. Clang and LLVM recurse as deeply
/// as the source nests, and a host program's thread may have a small stack.
void runOnLargeStack(const std::function<void()>& task);

} // namespace clsim

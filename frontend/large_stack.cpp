#include "frontend/large_stack.hpp"

#include "core/thread_sanitizer.hpp"

#include <algorithm>
#include <exception>
#include <utility> // LLVM 19's thread.h forgets it.

#include <llvm/Support/thread.h>
#include <sys/resource.h>

namespace clsim {
namespace {

/// Returns the stack size in bytes. Only the touched pages use memory, but the full size counts against the
/// process's resource limits, and a host program may compile on many threads at once.
unsigned computeStackSize() {
  constexpr rlim_t kMinStackBytes = 8U << 20U;
  constexpr rlim_t kLimitDivisor = 128;
  rlim_t bytes = 512U << 20U;
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, limit.rlim_cur / kLimitDivisor);
  return std::max(bytes, kMinStackBytes);
}

} // namespace

void runOnLargeStack(const std::function<void()>& task) {
  std::exception_ptr failure;
  llvm::thread(std::optional(computeStackSize()), [&] {
    const HostSanitizerPause pause;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace clsim

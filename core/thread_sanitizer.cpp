#include "core/thread_sanitizer.hpp"

// NOLINTBEGIN(readability-identifier-naming): the sanitizer's API. It ignores reads as well as writes.
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace clsim {
namespace {

/// False if clsim itself is instrumented, because the sanitizer then observes its atomics too.
#ifdef CLSIM_THREAD_SANITIZER
constexpr bool kMayPause = false;
#else
constexpr bool kMayPause = true;
#endif

} // namespace

HostSanitizerPause::HostSanitizerPause() {
  if (kMayPause && AnnotateIgnoreWritesBegin != nullptr)
    AnnotateIgnoreWritesBegin(__FILE_NAME__, __LINE__);
}

HostSanitizerPause::~HostSanitizerPause() {
  if (kMayPause && AnnotateIgnoreWritesEnd != nullptr)
    AnnotateIgnoreWritesEnd(__FILE_NAME__, __LINE__);
}

} // namespace clsim

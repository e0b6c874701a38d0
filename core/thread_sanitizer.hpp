#pragma once

// Interoperation with a host program that is built with ThreadSanitizer.

namespace clsim {

/// Makes a host program's ThreadSanitizer ignore this thread's accesses during the object's lifetime. The
/// sanitizer intercepts the accesses that clsim makes through the C library, but not the inline atomics that
/// order them, so it would report false races.
class HostSanitizerPause {
public:
  HostSanitizerPause();
  ~HostSanitizerPause();
  HostSanitizerPause(const HostSanitizerPause&) = delete;
  HostSanitizerPause& operator=(const HostSanitizerPause&) = delete;
};

} // namespace clsim

#pragma once

// The transition from an OpenCL entry point into the engine, that is, the compiler and the simulator.

#include "api/icd/api_lock.hpp"
#include "core/thread_sanitizer.hpp"

#include <atomic>
#include <cfenv>

namespace clsim::icd {

/// The number of callEngine() calls in progress. The crash handler reads it.
inline std::atomic<unsigned> activeEngineCallCount = 0;

/// Runs `body`, which calls the compiler or the simulator, without the API lock and in the default
/// floating-point environment. A library built with `-ffast-math` may have disabled denormals for the
/// process.
template <class Body>
auto callEngine(const Body& body) {
  class EngineScope {
  public:
    EngineScope() {
      ++activeEngineCallCount;
      std::fegetenv(&hostEnvironment_);
      std::fesetenv(FE_DFL_ENV);
    }
    ~EngineScope() {
      std::fesetenv(&hostEnvironment_);
      --activeEngineCallCount;
    }

  private:
    std::fenv_t hostEnvironment_{};
  };
  const ScopedApiUnlock unlocked;
  const EngineScope scope;
  const HostSanitizerPause pause;
  return body();
}

} // namespace clsim::icd

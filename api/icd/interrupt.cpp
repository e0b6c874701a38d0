#include "api/icd/interrupt.hpp"

#include "api/icd/reporter.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

namespace clsim::icd {
namespace {

std::atomic<bool> isInterrupted = false;
unsigned interruptScopeCount = 0;
struct sigaction hostInterruptAction = {};

void handleInterrupt(int /*signal*/) {
  isInterrupted = true;
}

} // namespace

ScopedInterruptHandler::ScopedInterruptHandler() {
  if (interruptScopeCount++ != 0)
    return;
  struct sigaction action = {};
  action.sa_handler = handleInterrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &hostInterruptAction);
  if (hostInterruptAction.sa_handler == SIG_IGN)
    sigaction(SIGINT, &hostInterruptAction, nullptr);
}

ScopedInterruptHandler::~ScopedInterruptHandler() {
  if (--interruptScopeCount != 0)
    return;
  sigaction(SIGINT, &hostInterruptAction, nullptr);
  if (isInterrupted.exchange(false))
    std::raise(SIGINT);
}

const std::atomic<bool>& ScopedInterruptHandler::getFlag() {
  return isInterrupted;
}

void exitAfterInterrupt(std::string_view activity, std::span<const std::string> groupStates) {
  fmt::print(stderr, "clsim: interrupted {}\n", activity);
  for (const std::string& line : groupStates)
    fmt::print(stderr, "  {}\n", line);
  finishReport();
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  std::_Exit(128 + SIGINT); // Reached only if this thread blocks SIGINT.
}

} // namespace clsim::icd

#pragma once

// Reports a crash of clsim itself.

#include <array>
#include <csignal>
#include <string_view>

namespace clsim {

inline constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

/// Writes `reason` and a backtrace to standard error. Safe to call from a signal handler.
void printCrashReport(std::string_view reason);

} // namespace clsim

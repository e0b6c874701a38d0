// The entry point of the `clsim` executable: installs the crash handlers, and runs the command line.

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "core/crash.hpp"

#include <array>
#include <csignal>

#include <unistd.h>

namespace clsim::cli {
namespace {

/// Makes a crash of clsim exit with NoVerdict, so that it is not mistaken for a verdict on the kernel.
void installCrashHandlers() {
  static std::array<char, std::size_t{1} << 16U> stack; // The crash may be a stack overflow.
  const stack_t alternateStack{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternateStack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    printCrashReport("clsim itself crashed");
    _exit(static_cast<int>(ExitStatus::NoVerdict));
  };
  for (const int signalNumber : kCrashSignals)
    sigaction(signalNumber, &action, nullptr);
  // With SIGXFSZ handled, a write past the file size limit fails and can be reported. Unlike SIG_IGN, a
  // handler is not inherited across exec.
  std::signal(SIGXFSZ, [](int) {});
}

} // namespace
} // namespace clsim::cli

int main(int argc, char** argv) {
  using namespace clsim::cli;
  installCrashHandlers();
  const clsim::ExitStatus status = getExitStatus(runCommandLine({argv + 1, argv + argc}));
  if (wasInterrupted()) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
  return static_cast<int>(status);
}

#include "api/host-report/host_program.hpp"

#include "api/host-report/host_report.hpp"
#include "core/environment.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <csignal>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace clsim {
namespace {

/// Blocks the signals that waitForChild() handles, for the lifetime of the object.
class ScopedSignalBlock {
public:
  ScopedSignalBlock() {
    sigemptyset(&blockedSignals_);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP})
      sigaddset(&blockedSignals_, signal);
    std::signal(SIGCHLD, SIG_DFL); // With SIG_IGN, the child's exit status is discarded.
    pthread_sigmask(SIG_BLOCK, &blockedSignals_, &previousMask_);
  }
  ~ScopedSignalBlock() { pthread_sigmask(SIG_SETMASK, &previousMask_, nullptr); }
  ScopedSignalBlock(const ScopedSignalBlock&) = delete;
  ScopedSignalBlock& operator=(const ScopedSignalBlock&) = delete;

  [[nodiscard]] const sigset_t& getPreviousMask() const { return previousMask_; }

  /// Returns the wait status of `child`. Until it exits, forwards the blocked signals to it.
  [[nodiscard]] int waitForChild(pid_t child) const {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      siginfo_t info{};
      // A signal from the terminal (SI_KERNEL) has already reached the child.
      if (sigwaitinfo(&blockedSignals_, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
        kill(child, info.si_signo);
    }
    // Drain pending signals: the one that killed the child must not kill this process before it writes the
    // summary.
    for (const timespec zeroTimeout{}; sigtimedwait(&blockedSignals_, nullptr, &zeroTimeout) > 0;) {
    }
    return status;
  }

private:
  sigset_t blockedSignals_{};
  sigset_t previousMask_{};
};

} // namespace

HostProgram::HostProgram(std::span<const std::string> args) : options_(parseHostOptions(args)) {
  const std::string driverPath = getInstalledFilePath("libclsim-icd.so");
  if (!fileExists(driverPath))
    throw Unsupported(fmt::format("clsim's OpenCL driver is missing: there is no '{}'", driverPath));
  writeFile(tempDirectory_.getPath() + "/clsim.icd", driverPath + "\n");
  Journal::createFile(getJournalPath());

  std::vector<std::string> options{"--paths-from=" + std::filesystem::current_path().string()};
  options.insert(options.end(), args.begin(), args.end());
  // A directory is the only form of OCL_ICD_VENDORS that both loaders accept. The variables that are removed
  // would add other platforms, or select one by a name or index that no longer exists.
  environment_ = buildEnvironment({{"OCL_ICD_VENDORS", tempDirectory_.getPath() + "/"},
                                   {"OCL_ICD_FILENAMES", ""},
                                   {"OCL_ICD_DEFAULT_PLATFORM", ""},
                                   {kHostOptionsVariable, joinShellArgs(options)},
                                   {"PYOPENCL_CTX", "0"},
                                   {"PYOPENCL_TEST", ""},
                                   {kJournalVariable, getJournalPath()}});
}

CommandResult HostProgram::runCommand(std::vector<std::string> command) const {
  std::ranges::for_each(command, registerInputFile);
  prepareOutputs(options_);
  HostReport report(options_, getJournalPath());
  std::vector<std::string> environment = environment_;
  const ScopedSignalBlock signals;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.getPreviousMask());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  int error = 0;
  report.spawnProgram([&] {
    error = posix_spawnp(&child, command.front().c_str(), nullptr, &attributes,
                         toCStringArray(command).data(), toCStringArray(environment).data());
    return error == 0;
  });
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw InputError(fmt::format("cannot run {}: {}", quote(command.front()), std::strerror(error)));
  const int status = signals.waitForChild(child);

  constexpr int kSignalBase = 128;
  CommandResult exitResult{.programStatus =
                               WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status)};
  if (WIFSIGNALED(status))
    exitResult.addGap(WTERMSIG(status) == SIGINT ? GapKind::Interrupted : GapKind::LostProcess,
                      fmt::format("the program was ended by a signal: {}", strsignal(WTERMSIG(status))));
  else if (exitResult.programStatus != 0)
    exitResult.addGap(GapKind::ProgramFailure,
                      fmt::format("the program exited with status {}, so it may have stopped early",
                                  exitResult.programStatus));
  if (!fileExists(tempDirectory_.getPath() + "/clsim.icd"))
    exitResult.addGap(
        GapKind::LostProcess,
        "clsim's files in the temporary directory were deleted, so later processes found no platform");
  report.readAllProcesses();
  return report.finishReport(command.front(), exitResult);
}

} // namespace clsim

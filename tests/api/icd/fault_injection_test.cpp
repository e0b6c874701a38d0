// Uses strace to fail each write, open and process creation of `clsim exec` and of its racy host, one at a
// time.

#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <sstream>

#include <fmt/core.h>

namespace clsim {
namespace {

struct InjectedError {
  std::string_view name;
  std::string_view systemCall;
  std::string_view action; ///< In the syntax of strace's `inject` option.

  friend void PrintTo(const InjectedError& injectedError, std::ostream* stream) {
    *stream << injectedError.name;
  }
};

class FaultInjection : public testing::TestWithParam<InjectedError>, protected TempWorkspace {
protected:
  void SetUp() override {
    CLSIM_NEEDS(kStrace);
    if (!getSanitizerRuntime().empty())
      GTEST_SKIP() << "a sanitizer's own system calls would fail too";
  }

  /// Runs `command`, in which `$inject` is the strace prefix, once for each system call that can be failed,
  /// and returns the call count. No run may be clean, or remove the race from the baseline.
  std::size_t failEachCall(const std::string& command) {
    const std::string baseline = "clsim-baseline 1\nsum data-race error 0123456789abcdef\n";
    const InjectedError& injectedError = GetParam();
    std::vector<std::string> calls; // The calls of a run with no injected error.
    for (unsigned callNumber = 0; callNumber <= calls.size(); ++callNumber) {
      // The dynamic loader probes hundreds of paths, and those calls fail anyway.
      if (callNumber > 0 && calls[callNumber - 1].find("ENOENT") != std::string::npos)
        continue;
      writeFile("baseline", baseline);
      const ProcessResult result = runShell(fmt::format(
          "export TMPDIR=$PWD CLSIM_CACHE_MB=0; host='" CLSIM_SUM_HOST " -DFORGET_BARRIER'\n"
          "exec='clsim exec --format json --log log --write-baseline baseline --capture runs --'\n"
          "inject='strace -o trace -e trace={0} -e inject={0}:{1}:when={2}'\n{3}",
          injectedError.systemCall, injectedError.action, callNumber == 0 ? 65535 : callNumber, command));
      SCOPED_TRACE(fmt::format("call {}:\n{}{}", callNumber, readFile("trace"), result.err));
      EXPECT_NE(result.status, 0);
      EXPECT_THAT(readFile("baseline"), testing::HasSubstr("sum data-race error"));
      if (callNumber == 0) {
        std::istringstream trace(readFile("trace"));
        for (std::string line; std::getline(trace, line);)
          if (!line.starts_with("---") && !line.starts_with("+++"))
            calls.push_back(line);
      }
    }
    return calls.size();
  }
};

TEST_P(FaultInjection, NeverGivesCleanVerdict) {
  const std::size_t injectionCount =
      failEachCall("$inject $exec $host") + failEachCall("$exec $inject $host");
  EXPECT_GT(injectionCount, 0U);
}

// A test runner may ignore its child's exit status. These errors are injected into the calls on the journal.
TEST_P(FaultInjection, NeverGivesCleanVerdictIfHostStatusIsIgnored) {
  writeFile("runner", "$1 -P \"$CLSIM_JOURNAL\" $2; exit 0");
  failEachCall("$exec sh runner \"$inject\" \"$host\"");
}

INSTANTIATE_TEST_SUITE_P(Exec, FaultInjection,
                         testing::Values(InjectedError{"Open", "openat", "error=EMFILE"},
                                         InjectedError{"Write", "write", "error=ENOSPC"},
                                         InjectedError{"WriteAt", "pwrite64", "error=ENOSPC"},
                                         InjectedError{"Rename", "rename", "error=EIO"},
                                         InjectedError{"Lock", "fcntl", "error=ENOLCK"},
                                         InjectedError{"Clone", "clone,clone3,vfork", "error=EAGAIN"},

                                         InjectedError{"KillAtWrite", "pwrite64", "signal=KILL"}),
                         testing::PrintToStringParamName());

} // namespace
} // namespace clsim

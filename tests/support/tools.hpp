#pragma once

// External tools that only some tests need. On Debian, `./dev` installs them all, and a test fails if its
// tool is missing. A build with CLSIM_SKIP_TESTS_WITHOUT_TOOLS, such as the conda environment's, skips the
// test instead.

#include <gtest/gtest.h>

namespace clsim {

struct Tool {
  const char* name;
  const char* detectCommand; ///< A shell command that succeeds if the tool is installed.
};

inline constexpr Tool kPocl{"PoCL", "clinfo --list | grep 'Portable Computing Language'"};
inline constexpr Tool kStrace{"strace", "strace -o /dev/null true"};

bool shouldSkipWithoutTool(const Tool& tool);

} // namespace clsim

/// Skips the current test if `tool` is missing and the build allows that.
#define CLSIM_NEEDS(tool)                                                                                    \
  if (::clsim::shouldSkipWithoutTool(tool))                                                                  \
  GTEST_SKIP() << "this test needs " << (tool).name

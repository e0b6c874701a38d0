// Common bugs get help text that is specific to them, and similar code does not.

#include "tests/support/support.hpp"

namespace clsim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string runKernelBody(const std::string& body, const std::string& sizes = "--global 8 --local 4") {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k(global int* cell, global int* out) {\n" + body + "\n}\n");
  return workspace.runShell("clsim run k.cl " + sizes).out;
}

TEST(HelpText, SuggestsRemovingNonAtomicReadFromCompareExchangeLoop) {
  const std::string loop = "int old; do old = *cell; while (atomic_cmpxchg(cell, old, old * 3 + 1) != old);";
  for (const char* sizes : {"--global 8 --local 4", "--global 8 --local 8"})
    EXPECT_THAT(runKernelBody(loop, sizes),
                AllOf(HasSubstr("only makes a guess for 'atomic_cmpxchg'"), Not(HasSubstr("barrier")),
                      Not(HasSubstr("kernel launch"))));
  EXPECT_THAT(runKernelBody("int old = 0, seen;\n"
                            "while ((seen = atomic_cmpxchg(cell, old, old * 3 + 1)) != old) old = seen;"),
              HasSubstr("no findings"));
  EXPECT_THAT(runKernelBody(loop + "\nout[get_global_id(0)] = *cell;"),
              AllOf(HasSubstr("[data-race]"), Not(HasSubstr("guess"))));
}

TEST(HelpText, SuggestsUsingResultOfAtomicIncrement) {
  EXPECT_THAT(runKernelBody("atomic_inc(cell);\nout[*cell] = 1;"),
              HasSubstr("use what 'atomic_inc' returns, and do not read 'cell[0]' again"));
  EXPECT_THAT(
      runKernelBody("atomic_inc(cell);\nbarrier(CLK_GLOBAL_MEM_FENCE);\nout[get_global_id(0)] = *cell;"),
      AllOf(HasSubstr("[data-race]"), Not(HasSubstr("returns"))));
}

TEST(HelpText, ReportsUpdateOnlyForReadModifyWrite) {
  const std::string prologue = "local int t[4];\nint i = get_local_id(0);\n";
  EXPECT_THAT(runKernelBody(prologue + "t[i] += 1; out[get_global_id(0)] = t[i];"),
              HasSubstr("is updated here"));
  EXPECT_THAT(runKernelBody(prologue + "t[i] = 1; out[get_global_id(0)] = t[3 - i];",
                            "--global 4 --checks uninitialized"),
              AllOf(HasSubstr("a value only after it is read"), Not(HasSubstr("is updated here"))));
}

} // namespace
} // namespace clsim

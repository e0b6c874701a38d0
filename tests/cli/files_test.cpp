// Tests that no command overwrites an input or uses a stale copy of a file.

#include "tests/support/support.hpp"

namespace clsim {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class CliFiles : public testing::Test, protected TempWorkspace {
protected:
  CliFiles() {
    writeFile("value.h", "#define VALUE 1\n");
    for (const std::string name : {"a", "b"}) {
      writeFile(name + ".cl",
                "#include \"value.h\"\nkernel void k(global int *out) { out[get_global_id(0)] = VALUE; }\n");
      writeFile(name + ".toml", "source = '" + name +
                                    ".cl'\n[[test]]\nname = 'one'\nglobal = 1\nargs = { out = 'zeros:1' }\n");
    }
  }
};

TEST_F(CliFiles, RejectsOutputThatWouldOverwriteInput) {
  runShell("printf '#!/bin/sh\\n' > app; chmod +x app; ln -s a.cl symbolic; ln a.cl hard");
  const std::string checksums = runShell("cksum *").out;
  for (const std::string command :
       {"test --coverage ./*.toml", "test --junit ./*.toml", "check --runs 5 --patch ./*.cl",
        "test a.toml --coverage a.cl", "test . --junit value.h", "run a.cl --global 1 --patch value.h",
        "run a.cl --global 1 --html symbolic", "run a.cl --global 1 --out out=hard",
        "run a.cl --global 1 --write-baseline value.h", "explore a.cl --global 1 --html value.h",
        "run a.cl --global 1 --html one --patch ./one", "exec --log ./app argument",
        "exec --log app -- ./app"}) {
    EXPECT_EQ(runShell("clsim " + command).status, 2) << command;
    EXPECT_EQ(runShell("cksum *").out, checksums) << command;
  }
}

TEST_F(CliFiles, AppendsToRedirectedStdout) {
  runShell("echo before > log; { clsim run a.cl --global 2 --out out=/dev/stdout; echo after; } >> log");
  EXPECT_THAT(readFile("log"),
              AllOf(StartsWith("before\n"), HasSubstr("out: int[2] = 1, 1"), EndsWith("after\n")));
}

TEST_F(CliFiles, EmitTestPreservesSiblingFiles) {
  writeFile("emitted.out.csv", "measurements\n");
  EXPECT_EQ(
      runShell("clsim run a.cl --global 300 --emit-test emitted.toml && clsim test emitted.toml").status, 0);
  EXPECT_EQ(readFile("emitted.out.csv"), "measurements\n");
}

TEST_F(CliFiles, PatchAppliesWithGitAndPatch) {
  writeFile("kernels/k.cl",
            "kernel void k(global int *data) {\n  local int tile[8];\n  int i = get_local_id(0);\n"
            "  tile[i] = data[i];\n  data[i] = tile[7 - i];\n}\n");
  EXPECT_EQ(
      runShell("git init -q .; clsim run kernels/k.cl --global 8 --local 8 --patch fix.patch\n"
               "git apply --check fix.patch && patch -p0 < fix.patch && clsim run kernels/k.cl --global 8 "
               "--local 8")
          .status,
      0);
}

TEST_F(CliFiles, RejectsHeaderOverSizeLimit) {
  const ProcessResult result = runShell("truncate -s 300M value.h; clsim run a.cl --global 1");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("File too large"));
}

TEST_F(CliFiles, InvalidatesCacheWhenSymlinkedHeaderBecomesCopy) {
  writeFile("first.h", "#pragma once\ncount++;\n");
  // Only a program of 16 KiB or more is cached.
  writeFile("k.cl",
            "kernel void k(global int *out) {\nint count = 0;\n#include \"first.h\"\n#include \"second.h\"\n"
            "*out = count; }\n//" +
                std::string(17000, ' ') + "\n");
  const std::string command = "XDG_CACHE_HOME=$PWD/cache clsim run k.cl --global 1 --arg out=0";
  EXPECT_THAT(runShell("ln -s first.h second.h; " + command).out, HasSubstr("= 1\n"));
  EXPECT_THAT(runShell("rm second.h; cp first.h second.h; " + command).out, HasSubstr("= 2\n"));
}

TEST_F(CliFiles, IgnoresLibrariesInWorkingDirectory) {
  writeFile("libz.so.1", "not a library");
  EXPECT_EQ(runShell("clsim run a.cl --global 1").status, 0);
}

} // namespace
} // namespace clsim

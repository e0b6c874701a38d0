// End-to-end tests of the `clsim` executable, with files, pipes and signals.
#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

namespace clsim {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

class Cli : public ::testing::Test, protected TempWorkspace {
protected:
  Cli() {
    writeFile("k.cl", "kernel void k(global int *out, global const int *in) {\n"
                      "  out[get_global_id(0)] = 2 * in[get_global_id(0)];\n"
                      "}\n");
    writeFile("racy.cl", "kernel void racy(global int *out) { out[0] += 1 + get_global_id(0); }\n");
  }

  [[nodiscard]] std::string getInputErrorMessage(const std::string& command) const {
    const ProcessResult result = runShell(command);
    return result.status == 2 ? result.err : "status " + std::to_string(result.status);
  }
};

TEST_F(Cli, CleanRunPrintsWrittenBuffers) {
  const ProcessResult result = runShell(
      "clsim run k.cl --global=4 --local 2 --arg out=zeros:4 --arg in=range:4 --options= --seed 2 --seed 1");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "out: int[4] = 0, 2, 4, 6\n\nno findings\n");
  EXPECT_EQ(result.err, "");
}

TEST_F(Cli, ExampleReportsDefaultsAndOneFinding) {
  const ProcessResult result =
      runShell("cd \"$PROJECT/examples\"; clsim run neighbour.cl --global 10 --local 2 --schedule=reverse");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("--arg left=range:10 --arg in=range:12 --arg own=range:11"),
                    HasSubstr("ends were not checked"), HasSubstr("left: float[10] = ?, 3, ?, 9"),
                    HasSubstr("neighbour.cl:11:15: error:"), EndsWith("\n1 error (5 occurrences)\n")));
}

TEST_F(Cli, RejectsInvalidUsageWithHint) {
  EXPECT_THAT(getInputErrorMessage("clsim"), HasSubstr("Usage: clsim COMMAND"));
  EXPECT_THAT(getInputErrorMessage("clsim rn"), HasSubstr("'run'"));
  EXPECT_THAT(getInputErrorMessage("clsim run --global 1"), HasSubstr("FILE is missing"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global"), HasSubstr("--global needs a value"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 4"), HasSubstr("unexpected argument '4'"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --globl=4"), HasSubstr("did you mean '--global'?"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 --print oot"), HasSubstr("'out' and 'in'"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 --assume-lockstep=maybe"),
              HasSubstr("'maybe'"));
  EXPECT_THAT(getInputErrorMessage("clsim run gone.cl --global 4"),
              HasSubstr("cannot read 'gone.cl': No such file"));
  EXPECT_THAT(getInputErrorMessage("clsim run . --global 4"), HasSubstr("Is a directory"));
  EXPECT_THAT(getInputErrorMessage("clsim run /dev/zero --global 4"), HasSubstr("larger than the limit"));
  EXPECT_THAT(getInputErrorMessage("clsim run /bin/sh --global 4"), HasSubstr("is binary"));
  EXPECT_THAT(getInputErrorMessage("touch empty.cl; clsim run empty.cl --global 4"), HasSubstr("no kernel"));
  EXPECT_THAT(getInputErrorMessage("echo 'kernel void k() { oops; }' >bad.cl; clsim run bad.cl --global 4"),
              HasSubstr("bad.cl:1:19: error:"));
  EXPECT_THAT(getInputErrorMessage("clsim replay k.cl"), HasSubstr("is not a saved run"));
}

TEST_F(Cli, ReportIgnoresBomCrlfAndLatin1) {
  const std::string command = "clsim run 'my kernels/a b.cl' --global 2";
  writeFile("my kernels/a b.cl", "kernel void k(global int *p) { p[0] += 1; }\n// e\n");
  const ProcessResult baseline = runShell(command);
  writeFile("my kernels/a b.cl", "\xEF\xBB\xBFkernel void k(global int *p) { p[0] += 1; }\r\n// \xE9\r\n");
  EXPECT_EQ(runShell(command).out, baseline.out);
  EXPECT_EQ(baseline.status, 1);
}

TEST_F(Cli, ColorRequiresTerminalAndHonorsNoColor) {
  const std::string terminalCommand = "TERM=xterm script -qec 'clsim run racy.cl --global 2' /dev/null";
  EXPECT_THAT(runShell("NO_COLOR= " + terminalCommand).out, HasSubstr("\x1B[1;31merror:"));
  EXPECT_THAT(runShell("NO_COLOR=1 " + terminalCommand).out,
              AllOf(HasSubstr("error:"), Not(HasSubstr("\x1B[1"))));
}

TEST_F(Cli, ReplayPrintsIdenticalOutputWithoutSource) {
  for (const std::string format : {"text", "json"}) {
    const ProcessResult original = runShell(
        "cp racy.cl gone.cl; clsim run gone.cl --global 8 --schedule random --seed 3 --save a.run --format " +
        format);
    const ProcessResult replayed = runShell("rm gone.cl; clsim replay a.run --format " + format);
    EXPECT_EQ(replayed.status, 1);
    EXPECT_EQ(replayed.out, original.out);
  }
  EXPECT_THAT(runShell("clsim run a.run --schedule forward --arg out=100").out,
              HasSubstr("out: int[1] = 136\n"));
  EXPECT_THAT(getInputErrorMessage("head -c 99 a.run >cut.run; clsim replay cut.run"),
              HasSubstr("damaged or truncated"));
}

TEST_F(Cli, NumpyLoadsOutFiles) {
  writeFile("s.cl", "typedef struct { char a; float b; } S; kernel void k(global S *s, global float3 *v) { "
                    "s[1].b = 7; v[1].z = 9; }");
  const ProcessResult result = runShell(R"sh(clsim run s.cl --global 1 --out s=s.npy --out v=v.npy >/dev/null
    python3 -c "from numpy import load; print(load('s.npy')['b'].tolist(), load('v.npy').tolist())")sh");
  EXPECT_EQ(result.out, "[1.0, 7.0] [[0.0, 1.0, 2.0], [3.0, 4.0, 9.0]]\n") << result.err;
}

TEST_F(Cli, CrashPrintsBacktraceAndExitsWithNoVerdict) {
  if (!getSanitizerRuntime().empty())
    GTEST_SKIP() << "a sanitizer handles the signal itself";
  // The shell's open() returns once clsim has opened the FIFO, by which time its signal handlers are
  // installed.
  const ProcessResult result =
      runShell("mkfifo pipe.cl; clsim run pipe.cl & exec 3> pipe.cl; kill -SEGV $!; wait $!");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("clsim itself crashed"), HasSubstr("libclsim.so")));
}

TEST_F(Cli, FailedWriteLeavesOutputFileUnchanged) {
  writeFile("old.csv", "original");
  EXPECT_EQ(runShell("clsim run k.cl --global 4 --local 3 --out out=old.csv").status, 2);
  // A file size limit simulates a full disk.
  const ProcessResult diskFull =
      runShell("ulimit -f 8; clsim run k.cl --global 65536 --print none --out out=old.csv");
  EXPECT_EQ(diskFull.status, 2);
  EXPECT_THAT(diskFull.err, HasSubstr("cannot write 'old.csv'"));
  EXPECT_THAT(diskFull.out, HasSubstr("no verdict"));
  EXPECT_EQ(readFile("old.csv"), "original");
  EXPECT_EQ(runShell("ls -A").out, "k.cl\nold.csv\nracy.cl\n");

  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 --save nowhere/a.run"),
              HasSubstr("No such file or directory"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 --save ./k.cl"), HasSubstr("is an input"));
  EXPECT_THAT(getInputErrorMessage("clsim run k.cl --global 4 >/dev/full"), HasSubstr("No space left"));
}

TEST_F(Cli, FullDiskPreservesExistingFileForEveryOutput) {
  writeFile("t.toml", "source = 'k.cl'\nglobal = 4\n[[test]]");
  for (const std::string command :
       {"run k.cl --global 4 --save", "run k.cl --global 4 --html", "run k.cl --global 4 --emit-test",
        "test t.toml --junit", "explore k.cl --global 2 --save"}) {
    writeFile("old", "original");
    // Pipe through cat, since the limit would also apply to the files that capture stdout and stderr.
    EXPECT_THAT(runShell("(ulimit -f 0; clsim " + command + " old; echo status $?) 2>&1 | cat").out,
                AllOf(HasSubstr("cannot write 'old'"), EndsWith("status 2\n")))
        << command;
    EXPECT_EQ(runShell("cat old; ls -A").out, "originalk.cl\nold\nracy.cl\nt.toml\n") << command;
  }
}

TEST_F(Cli, RejectsTruncatedRecording) {
  EXPECT_THAT(getInputErrorMessage(R"(from=$PROJECT/tests/features/gpu-diff/recordings
    head -c 2000 "$from/native_math.clrec" >cut.clrec
    clsim diff "$from/native_math.cl" --global 32 --arg xs=random:32:-4:4 --against cut.clrec)"),
              HasSubstr("'cut.clrec' is damaged or truncated"));
}

TEST_F(Cli, ClosedPipeExitsQuietlyAfterWritingFiles) {
  const ProcessResult result =
      runShell("clsim run k.cl --global 65536 --print all --out out=a.raw | head -c 4");
  EXPECT_EQ(result.out, "note");
  EXPECT_THAT(result.err, Not(HasSubstr("crashed")));
  EXPECT_EQ(readFile("a.raw").size(), 4U * 65536);
}

TEST_F(Cli, RunsOnlyKernelOfCxxFileWithGlobalConstructor) {
  writeFile("k.clcpp", R"(struct Twice { Twice(int n) __global : value(2 * n) {} int value; };
__global Twice answer(21);
kernel void k(global int *out) { out[0] = answer.value; out[1] = __OPENCL_CPP_VERSION__; })");
  const std::string command = "clsim run k.clcpp --global 1 --arg out=zeros:2";
  EXPECT_THAT(runShell(command + " --save k.clrun").out, HasSubstr("= 42, 100\n"));
  EXPECT_THAT(runShell("clsim replay k.clrun").out, HasSubstr("= 42, 100\n"));
  EXPECT_THAT(runShell(command + " --options -cl-std=CLC++2021").out, HasSubstr("= 42, 202100\n"));
}

TEST_F(Cli, SigintReportsInterruptionAndWritesNoFile) {
  writeFile("slow.cl", "kernel void k(global ulong *p) { for (ulong i = 0; i != p[1]; ++i) p[0] += i; }");
  // Bit 1 of SigCgt is set once the SIGINT handler is installed.
  const ProcessResult result =
      runShell(R"(clsim run slow.cl --global 1 --arg p=0,0xFFFFFFFFFFFF --max-steps 1e15 --save a.run &
    until [[ $(</proc/$!/comm) == clsim ]] && (( 0x$(awk '/SigCgt/ { print $2 }' /proc/$!/status) & 2 )); do sleep 0.02; done
    kill -INT $!; wait $!)");
  EXPECT_EQ(result.status, 130);
  EXPECT_THAT(result.out, HasSubstr("interrupted"));
  EXPECT_FALSE(hasFile("a.run"));
}

TEST_F(Cli, OutOfMemoryExitsWithNoVerdict) {
  if (!getSanitizerRuntime().empty())
    GTEST_SKIP() << "a sanitizer cannot start under a limit on address space";
  const ProcessResult result =
      runShell("ulimit -v 1000000; clsim run k.cl --global 4 --arg out=zeros:1000000000");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("too little memory"));
}

TEST_F(Cli, EmittedTestPassesUntilKernelChanges) {
  writeFile("in.txt", "1 2 3 4");
  const ProcessResult emitted = runShell(R"(mkdir t
    clsim run k.cl --global 4 --arg in=@in.txt --emit-test t/small.toml
    clsim run k.cl --global 512 -DX='"a b"' --emit-test t/large.toml
    clsim run racy.cl --global 4 --like nvidia --emit-test t/racy.toml --save a.run
    clsim replay a.run --emit-test t/replayed.toml
    clsim explore racy.cl --global 2 --emit-test t/explored.toml
    clsim explain racy.cl --global 2 --saw out=1 --emit-test t/explained.toml
    rm a.run; cd t; clsim test .)");
  EXPECT_THAT(emitted.out, EndsWith("\n6 passed, 0 failed\n")) << emitted.err;
  EXPECT_THAT(readFile("t/racy.toml"), HasSubstr("findings = [{ kind = \"data-race\", lines = [1] }]"));

  const ProcessResult changed =
      runShell("sed -i 's/2 \\*/3 */' k.cl; sed -i 's/out.0. +=/if (0) *out =/' racy.cl; clsim test t");
  EXPECT_THAT(changed.out, EndsWith("\n0 passed, 6 failed\n"));
  EXPECT_EQ(changed.status, 1);
}

class TestCommand : public Cli {
protected:
  TestCommand() {
    writeFile("my tests/a.toml", R"(source = "../k.cl"
global = 2
args = { out = "zeros:2", in = "@in.csv" }
test = [{ name = "right", expect = { out = [2, 4] } }, { name = "wrong", expect = { out = [2, 5] } },
        { name = "short", global = 4, findings = [{ kind = "out-of-bounds" }] }])");
    writeFile("my tests/in.csv", "1,2");
  }
};

TEST_F(TestCommand, FailurePrintsValuesAndWorkingReproducer) {
  const ProcessResult result = runShell("clsim test 'my tests' --junit r.xml");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("FAIL a: wrong (my tests/a.toml:4)"),
                                HasSubstr("out[1]: expected 5, actual 4"), EndsWith("2 passed, 1 failed\n")));
  EXPECT_THAT(runShell("clsim test 'my tests' | sed -n 's/.*to reproduce: //p' | bash").out,
              HasSubstr("out: int[2] = 2, 4\n"));
  EXPECT_EQ(runShell("python3 -c \"import xml.etree.ElementTree as x; "
                     "print(len(x.parse('r.xml').findall('.//failure')))\"")
                .out,
            "1\n");
}

TEST_F(TestCommand, FilterAndShardSelectTests) {
  EXPECT_EQ(runShell("clsim test 'my tests' --filter right").out, "1 passed, 0 failed\n");
  EXPECT_EQ(
      runShell("clsim test 'my tests' --list --shard 1/2; clsim test 'my tests' --list --shard 2/2").out,
      "a: right\na: short\na: wrong\n");
  EXPECT_THAT(getInputErrorMessage("clsim test 'my tests' --filter absent"),
              HasSubstr("no test has 'absent'"));
  EXPECT_THAT(getInputErrorMessage("clsim test 'my tests' --shard 3/2"), HasSubstr("the maximum is 2"));
}

TEST_F(Cli, TestOutputIsIdenticalOnSeveralThreads) {
  const std::string command = "cd \"$PROJECT\"; clsim test tests/cases/seeds --verbose --jobs ";
  const ProcessResult parallel = runShell(command + "4");
  EXPECT_EQ(parallel.status, 0) << parallel.err;
  EXPECT_EQ(parallel.out, runShell(command + "1").out);
}

TEST_F(TestCommand, ChecksExpectationsOnRealDevice) {
  CLSIM_NEEDS(kPocl);
  const ProcessResult result = runShell("clsim test 'my tests' --device portable");
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("out[1]: expected 5, actual 4"), EndsWith("1 skipped\n1 passed, 1 failed\n")))
      << result.err;
}

TEST_F(Cli, HelpAndManPageListOptions) {
  EXPECT_THAT(runShell("clsim run --help").out,
              AllOf(HasSubstr("--resident-groups N"), HasSubstr("Examples:\n  clsim run ")));
  EXPECT_THAT(runShell("clsim --version").out, ::testing::MatchesRegex("clsim [0-9]+[.][0-9]+[.][0-9]+\n"));
  EXPECT_THAT(runShell("clsim generate man").out,
              AllOf(HasSubstr("\\-\\-resident\\-groups"), HasSubstr(".SS clsim test")));
}

TEST_F(Cli, ReferenceAndTestingDocCommandsSucceed) {
  const ProcessResult result = runShell(R"sh(ln -s "$PROJECT/examples" .
    sed -n '/^```sh$/,/^```$/{ /^```/!p }' "$PROJECT"/docs/{reference,testing}.md | bash -e)sh");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, EndsWith("1 passed, 0 failed\n"));
}

TEST_F(Cli, ShellsCompleteCommandsOptionsAndChoices) {
  const ProcessResult bash = runShell(R"(source <(clsim generate bash)
    try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _clsim; echo "${COMPREPLY[*]}"; }
    try clsim rep; try clsim run --sch; try clsim run --schedule r; try clsim run --memory = w)");
  EXPECT_EQ(bash.out, "replay\n--schedule\nreverse round-robin random\nweak\n");
  const ProcessResult zsh = runShell(R"(clsim generate zsh >_clsim
    zsh -fc '_arguments() { print -l -- "$@" }; words=(clsim run -); CURRENT=3; source ./_clsim')");
  EXPECT_THAT(zsh.out, HasSubstr(":value:(coherent weak)\n")) << zsh.err;
}

} // namespace
} // namespace clsim

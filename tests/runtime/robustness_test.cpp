// Kernels that must not crash or hang clsim, or exhaust its memory.

#include "tests/support/support.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

using ::testing::HasSubstr;

/// Runs `clsim run` on `source` with the address space limited to 4 GiB, except under a sanitizer, which
/// needs more. The timeout only guards against a hang.
ProcessResult runWithLimits(const std::string& source, const std::string& options = "--global 1") {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", source);
  return workspace.runShell(fmt::format("{} timeout 300 clsim run k.cl {} 2>&1",
                                        getSanitizerRuntime().empty() ? "ulimit -v 4194304;" : "", options));
}

std::string repeatText(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i)
    result += text;
  return result;
}

void expectResult(const ProcessResult& result, int status, const std::string& expectedText) {
  EXPECT_EQ(result.status, status) << result.out;
  EXPECT_THAT(result.out, HasSubstr(expectedText));
}

TEST(Robustness, TerminatesInfiniteLoops) {
  expectResult(runWithLimits("kernel void k() { for (;;) {} }", "--global 4096"), 1, "[deadlock]");
  expectResult(runWithLimits("kernel void k() { for (;;) barrier(CLK_LOCAL_MEM_FENCE); }", "--global 4096"),
               1, "[deadlock]");
  expectResult(runWithLimits("kernel void k() { for (ulong n = 1; n; n++) {} }", "--global 4096"), 1,
               "[step-limit]");
}

TEST(Robustness, TerminatesInfinitePrintfLoops) {
  expectResult(runWithLimits(R"(kernel void k() { for (;;) printf("again\n"); })", "--global 64"), 1,
               "[deadlock]");
  const ProcessResult countingResult =
      runWithLimits(R"(kernel void k() { for (ulong n = 1; n; n++) printf("%1000lu\n", n); })",
                    "--global 4 --max-steps 100000");
  expectResult(countingResult, 1, "[step-limit]");
  EXPECT_LT(countingResult.out.size(), 17U << 20U);
}

TEST(Robustness, ReportsDivisionsThatWouldTrap) {
  for (const std::string engine : {"interpreter", "jit"}) {
    const ProcessResult result =
        runWithLimits("kernel void k(global int* o, int z, int m) {\n"
                      "  o[0] = 7 / z; o[1] = 7u % z; o[2] = INT_MIN / m; o[3] = INT_MIN % m;\n}",
                      "--global 1 --arg z=0 --arg m=-1 --engine " + engine);
    expectResult(result, 0, "'7 / z' divides an integer by zero");
    EXPECT_THAT(result.out, HasSubstr("\n4 warnings"));
  }
}

TEST(Robustness, ReportsFalseAssumptions) {
  const std::string source = "kernel void k(uint n) {\n"
                             "  __builtin_assume(get_global_id(0) < n);\n"
                             "  if (get_global_id(0) > n) __builtin_unreachable();\n}";
  for (const std::string engine : {"interpreter", "jit"}) {
    const std::string options = "--global 4096 --threads 2 --engine " + engine;
    const ProcessResult result = runWithLimits(source, options + " --arg n=4090");
    expectResult(result, 1,
                 "k.cl:2:3: error: '__builtin_assume(get_global_id(0) < n)' does not hold [assumption]");
    EXPECT_THAT(result.out, HasSubstr("work-item 4091 gets here"));
    EXPECT_THAT(result.out, HasSubstr("2 errors (11 occurrences)"));
    expectResult(runWithLimits(source, options + " --arg n=4096"), 0, "no findings");
    expectResult(runWithLimits(source, options + " --arg n=4090 --checks data-race"), 0, "no findings");
  }
}

TEST(Robustness, RejectsRecursionAndNamesFunction) {
  expectResult(
      runWithLimits(
          "int odd(int n); int even(int n) { return n ? odd(n - 1) : 1; }\n"
          "int odd(int n) { return n ? even(n - 1) : 0; }\nkernel void k(global int* o) { *o = even(4); }"),
      2, "k.cl:2:29: 'even' is called from within itself");
}

TEST(Robustness, RejectsExponentialInlining) {
  std::string source = "int f0(int x) { return x + 1; }\n";
  for (int level = 1; level <= 60; ++level)
    source += fmt::format("int f{0}(int x) {{ return f{1}(f{1}(x)); }}\n", level, level - 1);
  expectResult(runWithLimits(source + "kernel void k(global int* o) { *o = f60(0); }"), 3, "too large");
}

TEST(Robustness, RejectsHugeArraysAndStatesLimit) {
  expectResult(
      runWithLimits("kernel void k(global char* o) { char big[1 << 30]; big[*o] = 1; *o = big[0]; }"), 2,
      "the limit is 4194304");
  expectResult(runWithLimits("kernel void k(global char* o) { local char big[1 << 30]; big[*o] = 1; }"), 2,
               "the limit is 1048576");
}

TEST(Robustness, ReportsNullAndUninitializedPointers) {
  const ProcessResult result = runWithLimits(
      "kernel void k(global int* o) { global int* unset; *unset = 1; global int* p = 0; *o = *p; }");
  expectResult(result, 1, "'*p' is read through a null pointer");
  EXPECT_THAT(result.out, HasSubstr("[uninitialized]"));
}

TEST(Robustness, ReportsPointersCastFromIntegers) {
  expectResult(runWithLimits("kernel void k(ulong at) { *(global int*)at = 1; }",
                             "--global 1 --arg at=140737488351232"),
               1, "belongs to no buffer");
  expectResult(
      runWithLimits("kernel void k(global ulong* o) { for (ulong id = 0; id < 65536; id++) *(global int*)(id "
                    "<< 48 | *o) = 1; }"),
      1, "[out-of-bounds]");
}

TEST(Robustness, DoesNotGrowBufferForHugeIndex) {
  expectResult(runWithLimits("kernel void k(global int* o) { uint i = get_global_id(0); o[i - 1] = 1; }"), 1,
               "'o[4294967295]' is written, beyond any length");
}

TEST(Robustness, FrequentRaceIsOneFindingAndDoesNotHideOthers) {
  const ProcessResult result =
      runWithLimits("kernel void k(global int* often, global int* once) {\n"
                    "  *often = get_global_id(0);\n"
                    "  if (get_global_id(0) >= 1048574) *once = get_global_id(0);\n}",
                    "--global 1048576 --arg often=zeros:1 --arg once=zeros:1");
  expectResult(result, 1, "'once[0]'");
  EXPECT_THAT(result.out, HasSubstr("2 errors (1048576 occurrences)"));
}

TEST(Robustness, RunsKernelWithFiftyThousandLines) {
  expectResult(runWithLimits("kernel void k(global uint* o) {\n  uint x = *o;\n" +
                             repeatText("  x += x % 3 + 1;\n", 50000) + "  *o = x;\n}"),
               0, "= 75000");
}

TEST(Robustness, RunsOrRejectsDeeplyNestedCode) {
  expectResult(
      runWithLimits("kernel void k(global int* o) { int x = 1; *o = x" + repeatText("\n + x", 5000) + "; }"),
      0, "= 5001");
  expectResult(runWithLimits("kernel void k(global int* o) { " +
                             repeatText("for (int i = 0; i < 1; i++) ", 200) + "*o = 5; }"),
               0, "= 5");
  expectResult(runWithLimits("kernel void k(global int* o) { *o = " + repeatText("(", 100000) + "1" +
                             repeatText(")", 100000) + "; }"),
               2, "nesting level exceeded");
}

TEST(Robustness, RejectsFilesWithoutKernel) {
  expectResult(runWithLimits(""), 2, "k.cl");
  expectResult(runWithLimits("int f() { return 1; }"), 2, "no kernel");
  expectResult(runWithLimits(std::string("\177ELF\2\1\1\0\0\0\377\376", 12)), 2, "k.cl");
}

TEST(Robustness, NamesUnsupportedFeatures) {
  for (const std::string version : {"CL2.0", "CL3.0"}) {
    const std::string options = "--global 1 --options=-cl-std=" + version;
    expectResult(
        runWithLimits("kernel void k(write_only pipe int p) { int x = 1; write_pipe(p, &x); }", options), 3,
        "pipes");
    expectResult(
        runWithLimits("kernel void k(global int* o) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), "
                      "^{ *o = 1; }); }",
                      options),
        3, "device-side enqueue");
  }
}

TEST(Robustness, NamesUnsupportedClangExtensionsInBothEngines) {
  for (const auto& [expression, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"*o * 1.5L", "'long double'"},
           {"(_BitInt(5))*o + (_BitInt(5))1", "'_BitInt'"},
           {"((unsigned _BitInt(128))*o << 70) >> 64", "'_BitInt'"},
           {"__builtin_popcount(*o)", "'__builtin_popcount'"}})
    for (const std::string engine : {"interpreter", "jit"}) {
      const ProcessResult result =
          runWithLimits(fmt::format("kernel void k(global int* o) {{\n*o = {};\n}}", expression),
                        "--global 1 --engine " + engine);
      expectResult(result, 3, name);
      EXPECT_THAT(result.out, HasSubstr("k.cl:2:"));
    }
}

TEST(Robustness, RejectsInvalidLaunchesAndStatesCause) {
  for (const auto& [options, expectedMessage] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--global 0", "the minimum is 1"},
           {"--global 4 --local 0", "the minimum is 1"},
           {"--global=-4", "the minimum is 1"},
           {"--global 18446744073709551616", "too large"},
           {"--global 4294967296,4294967296", "at most 268435456 work-groups"},
           {"--global 10 --local 3", "does not divide"},
           {"--global 4,4 --local 2", "number of dimensions"},
           {"--global 4 --arg g=zeros:2000000000", "the limit of 4 GiB"},
           {"--global 4 --arg c=zeros:300000000", "the limit is 1073741824"},
           {"--global 4 --arg l=local:300000", "the limit is 1048576"}})
    expectResult(runWithLimits("kernel void k(global int* g, constant int* c, local int* l) {}", options), 2,
                 expectedMessage);
}

TEST(Frontend, ReportsClangErrorsWithUserFileName) {
  expectResult(runWithLimits("kernel void k() {\n  nothing = 1;\n}"), 2,
               "k.cl:2:3: error: use of undeclared identifier 'nothing'");
  expectResult(runWithLimits("int elsewhere(void);\nkernel void k(global int* o) { *o = elsewhere(); }"), 2,
               "'elsewhere' is called, but never defined");
}

TEST(Frontend, PrintsCallStackForFindingInIncludedFile) {
  const TempWorkspace workspace;
  workspace.writeFile("lib/put.h", "void put(global int* to, int at) {\n  to[at] = VALUE;\n}\n");
  workspace.writeFile("k.cl",
                      "#include \"put.h\"\nkernel void k(global int* o) {\n  put(o, 0);\n  put(o, 4);\n}\n");
  const ProcessResult result =
      workspace.runShell("clsim run k.cl --global 1 -I lib -D VALUE=7 --arg o=zeros:2");
  expectResult(result, 1, "lib/put.h:2:3: error: 'o[4]' is written, but 'o' has only 2 elements");
  EXPECT_THAT(result.out, HasSubstr("k.cl:4"));
  EXPECT_THAT(result.out, HasSubstr("= 7, 0"));
}

TEST(Robustness, DescribesOverrunOfNonArrayVariable) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", R"(typedef struct { int n; int v[4]; } Stack;
void push(Stack* s, int x) { s->v[s->n++] = x; }
kernel void k(global int* o) {
  Stack s = {0};
  for (int i = 0; i < 6; i++) push(&s, i);
  int x = 0, *p = &x;
  *o = p[s.v[1]];
})");
  const ProcessResult result = workspace.runShell("clsim run k.cl --global 1");
  expectResult(result, 1, "'s->v[s->n++]' is written past the end of 's', which is a single 'Stack'");
  expectResult(result, 1, "help: 's.v' has 4 elements: keep an index into it below that");
  expectResult(result, 1, "'p[s.v[1]]' is read past the end of 'x', which is a single 'int'");
  expectResult(result, 1, "help: a pointer to 'x' reaches nothing else");
}

} // namespace
} // namespace clsim

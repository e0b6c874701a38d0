// Tests the selection of engine, thread count and fast path, and that none of them changes a result.

#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "simulator/report/json.hpp"
#include "tests/support/launches.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

struct EngineConfig {
  Engine engine;
  std::uint32_t threadCount;
};

constexpr EngineConfig kReferenceConfig{Engine::Interpreter, 1};
constexpr std::array<EngineConfig, 6> kOtherConfigs = {{{Engine::Auto, 1},
                                                        {Engine::Interpreter, 2},
                                                        {Engine::Interpreter, 7},
                                                        {Engine::Jit, 1},
                                                        {Engine::Jit, 2},
                                                        {Engine::Jit, 7}}};

/// Runs tests in each engine configuration, compiling each program once.
class CrossEngineRunner {
public:
  LaunchReport run(const TestCase& test, EngineConfig config) {
    config_ = config;
    return runner_.runLaunches(test);
  }

  void expectSameInAllConfigs(const TestCase& test) {
    const LaunchReport reference = run(test, kReferenceConfig);
    EXPECT_FALSE(reference.result.statistics.usedJit) << test.getLabel();
    const std::string expected = renderJson(reference);
    for (const EngineConfig& config : kOtherConfigs) {
      SCOPED_TRACE(fmt::format("{}, engine {}, {} threads", test.getLabel(), static_cast<int>(config.engine),
                               config.threadCount));
      const LaunchReport report = run(test, config);
      EXPECT_EQ(renderJson(report), expected);
      EXPECT_TRUE(config.engine == Engine::Auto ||
                  report.result.statistics.usedJit == (config.engine == Engine::Jit));
      EXPECT_LE(report.result.statistics.threadCount, config.threadCount);
      parallelRunCount += report.result.statistics.threadCount > 1 ? 1 : 0;
    }
  }

  unsigned parallelRunCount = 0;

private:
  EngineConfig config_ = kReferenceConfig;
  TestRunner runner_{{.adjustRequest = [this](LaunchRequest& request) {
    request.options.engine = config_.engine;
    request.options.threads = config_.threadCount;
  }}};
};

class TestCaseDirectory : public testing::TestWithParam<const char*> {};

TEST_P(TestCaseDirectory, GivesSameJsonWithAnyEngineAndThreads) {
  const std::vector<TestCase> tests = loadTests(std::array{getProjectPath(GetParam())});
  ASSERT_FALSE(tests.empty());
  CrossEngineRunner runner;
  for (const TestCase& test : tests)
    runner.expectSameInAllConfigs(test);
  // In these two directories, every launch of several groups has a finding or a spin loop.
  const std::string_view directory = GetParam();
  EXPECT_EQ(runner.parallelRunCount == 0, directory.ends_with("rules") || directory.ends_with("undefined"));
}

INSTANTIATE_TEST_SUITE_P(Directories, TestCaseDirectory,
                         testing::Values("tests/cases/reported", "tests/cases/rules", "tests/cases/seeds",
                                         "tests/cases/model", "tests/cases/verdicts", "tests/cases/undefined",
                                         "tests/cases/dialects"));

class Engines : public testing::Test {
protected:
  /// Returns a test of the kernel in `source`. `keys` are those of a [[test]] table.
  TestCase makeTestCase(const std::string& source, const std::string& keys) {
    workspace.writeFile("kernel.cl", source);
    return parseTestFile("source = 'kernel.cl'\n[[test]]\nname = 'launch'\n" + keys,
                         workspace.getPath("kernel.toml"))
        .front();
  }

  TempWorkspace workspace;
  CrossEngineRunner runner;
};

constexpr const char* kScramble = R"(
  kernel void scramble(global uint* state, uint rounds) {
    uint x = state[get_global_id(0)];
    for (uint i = 0; i < rounds; i++)
      x = (x ^ x >> 7) * 2654435761u + i;
    state[get_global_id(0)] = x;
    if (get_global_id(0) == 0)
      printf("%u\n", x);
  })";

TEST_F(Engines, AutoInterpretsSmallLaunch) {
  const ScopedEnvironmentVariable noCache("CLSIM_CACHE_MB", "0");
  const TestCase test = makeTestCase(kScramble, "global = 8\nargs = { state = 'range:8', rounds = 3 }");
  EXPECT_FALSE(runner.run(test, {Engine::Auto, 1}).result.statistics.usedJit);
}

TEST_F(Engines, AutoRollsBackLongLaunchAndRerunsItCompiled) {
  const TestCase test =
      makeTestCase(kScramble, "global = 4096\nlocal = 4\nargs = { state = 'range:4096', rounds = 5000 }");
  const LaunchReport report = runner.run(test, {Engine::Auto, 1});
  EXPECT_TRUE(report.result.statistics.usedJit);
  EXPECT_EQ(renderJson(report), renderJson(runner.run(test, {Engine::Jit, 1})));
}

TEST_F(Engines, AutoCompilesForSingleLongWorkItem) {
  const TestCase test =
      makeTestCase(kScramble, "global = 1\nargs = { state = 'range:1', rounds = 30000000 }");
  EXPECT_TRUE(runner.run(test, {Engine::Auto, 1}).result.statistics.usedJit);
}

TEST_F(Engines, AutoCompilesAfterManyShortLaunchesAndReusesCode) {
  const ScopedEnvironmentVariable noCache("CLSIM_CACHE_MB", "0");
  // Far too short to amortize compiling, even under a sanitizer.
  const TestCase test = makeTestCase(kScramble, "global = 1\nargs = { state = 'range:1', rounds = 2000 }");
  int launchCount = 1;
  while (launchCount < 250'000 && !runner.run(test, {Engine::Auto, 1}).result.statistics.usedJit)
    ++launchCount;
  EXPECT_GT(launchCount, 1);
  const RunStatistics statistics = runner.run(test, {Engine::Auto, 1}).result.statistics;
  EXPECT_TRUE(statistics.usedJit);
  EXPECT_EQ(statistics.executionCount, 1);
}

TEST_F(Engines, ThreadsKeyOfTestFileOverridesRunnerDefault) {
  TestRunner singleThreadRunner({.usesSingleThread = true});
  const std::string keys =
      "global = 64\nlocal = 4\nargs = { state = 'range:64', rounds = 3 }\nengine = 'interpreter'";
  EXPECT_EQ(singleThreadRunner.runLaunches(makeTestCase(kScramble, keys + "\nthreads = 3"))
                .result.statistics.threadCount,
            3);
  EXPECT_EQ(singleThreadRunner.runLaunches(makeTestCase(kScramble, keys)).result.statistics.threadCount, 1);
}

class ParallelLaunch : public Engines {
protected:
  unsigned getThreadCount(const std::string& body, const std::string& keys = "") {
    const TestCase test =
        makeTestCase("kernel void k(global int* a, global int* b) { int i = get_global_id(0); " + body + " }",
                     "global = 4096\nlocal = 16\n" + keys +
                         (keys.starts_with("args") ? "" : "\nargs = { a = 'range:4097', b = 'zeros:4096' }"));
    runner.expectSameInAllConfigs(test);
    return runner.run(test, {Engine::Jit, 7}).result.statistics.threadCount;
  }
};

// These executions are committed, so TSan runs this test without suppressions.
TEST_F(ParallelLaunch, UsesAllThreadsForIndependentGroups) {
  EXPECT_EQ(getThreadCount("b[i] = a[i] + a[i + 1];"), 7U);
  EXPECT_EQ(getThreadCount("b[i] = a[i]; b[i] += 1;", "args = { a = 'range:4096', b = 'uninit:4096' }"), 7U);
  EXPECT_EQ(getThreadCount("atomic_add(&b[i % 3], i); atomic_dec(b); atomic_max(a, i);"), 7U);
  EXPECT_EQ(getThreadCount("if (i % 100 < 2) printf(\"%d \", i);", "schedule = 'reverse'"), 7U);
}

TEST_F(ParallelLaunch, UsesNoExtraThreadsForDependentGroups) {
  EXPECT_EQ(getThreadCount("if (i % 100 < 2) printf(\"%d \", i);", "schedule = 'random'"), 1U);
  EXPECT_EQ(getThreadCount("b[i] = atomic_inc(a);"), 1U);
  EXPECT_EQ(getThreadCount("atomic_add(b, i); atomic_xor(b, i);"), 1U);
  EXPECT_EQ(getThreadCount("b[i] = a[i + 2];"), 1U);
  const std::string slowLoop = "uint x = i; for (int n = 0; n < 2000; n++) x = x * 5 + 1;";
  EXPECT_EQ(getThreadCount(slowLoop + "b[i] = x; if (i == 4095) a[0] = b[0];"), 1U);
  EXPECT_EQ(getThreadCount(slowLoop + "if (i % 16 == 0) b[i % 64] = x;"), 1U);
}

TEST_F(Engines, RepeatedRaceTakesOneExecutionAndHidesNoNewRace) {
  const auto makeRacyTest = [&](int first, int second) {
    return makeTestCase(
        "kernel void k(global int* a, int first, int second) { int i = get_global_id(0);\n"
        "if (i < 2) a[first + i * (first / 8)] = i;\nif (i > 5) a[second + i % 2 * (second / 8)] = i; }",
        fmt::format("global = 8\nargs = {{ a = 'zeros:16', first = {}, second = {} }}", first, second));
  };
  std::vector<std::uint32_t> executionCounts;
  for (const auto [first, second] : {std::pair(0, 9), {0, 9}, {0, 3}, {1, 9}, {8, 11}, {8, 11}}) {
    const LaunchReport report = runner.run(makeRacyTest(first, second), kReferenceConfig);
    EXPECT_EQ(renderJson(report),
              renderJson(CrossEngineRunner().run(makeRacyTest(first, second), kReferenceConfig)));
    executionCounts.push_back(report.result.statistics.executionCount);
  }
  EXPECT_EQ(executionCounts, (std::vector<std::uint32_t>{2, 1, 2, 2, 1, 1}));
}

class FastPaths : public Engines {
protected:
  RunStatistics getStatistics(const std::string& body, const std::string& keys = "") {
    const TestCase test = makeTestCase(
        "kernel void k(global int* a, global int* b) { local int tile[24]; int i = get_global_linear_id(), "
        "l = get_local_linear_id(); " +
            body + " }",
        "options = '-cl-std=CL2.0'\nglobal = [4, 6, 7]\nlocal = [2, 3, 4]\nargs = { a = 'range:168', b = "
        "'zeros:168' }\n" +
            keys);
    runner.expectSameInAllConfigs(test);
    return runner.run(test, {Engine::Jit, 1}).result.statistics;
  }
};

TEST_F(FastPaths, GroupLoopsAreUsedDespiteFindings) {
  for (const char* body : {
           "tile[l] = a[i]; barrier(CLK_LOCAL_MEM_FENCE); b[i] = tile[l ^ 1];",
           "b[i] = get_local_id(2) * get_global_id(1);",
           "tile[l] = a[i]; b[i] = tile[l ^ 1];",
           "b[i + 1] = a[i];",
           "b[i] = tile[l];",
           "for (int k = 0; k < 9; k++) b[i] += a[0];",
           "b[atomic_inc(a)] = i;",
       })
    EXPECT_TRUE(getStatistics(body).usedGroupLoops) << body;
}

TEST_F(FastPaths, FibersAreUsedForDivergenceSpinLoopsAndCollectives) {
  for (const char* body : {
           "if (l != 5) barrier(CLK_LOCAL_MEM_FENCE);",
           "for (int k = 0; k < 2; k++) if (k == l % 2) barrier(CLK_LOCAL_MEM_FENCE);",
           "if (i == 1) atomic_inc(b); else if (i == 0) while (atomic_or(b, 0) == 0) {}",
           "while (atomic_or(b, 0) == 0) { barrier(CLK_GLOBAL_MEM_FENCE); }",
           "uint x = i; if (i == 0) for (int k = 0; k < 2200000; k++) x = x * 5 + 1; b[atomic_inc(a)] = x;",
           "b[i] = sub_group_reduce_add(i);",
       })
    EXPECT_FALSE(getStatistics(body).usedGroupLoops) << body;
}

TEST_F(FastPaths, SequentialDeviceIsUsedForScheduleIndependentKernels) {
  for (const char* device : {"like = 'nvidia'", "warp = 4", "schedule = 'adversarial'", "memory = 'weak'"})
    for (const char* body : {
             "tile[l] = a[i]; barrier(CLK_LOCAL_MEM_FENCE); b[i] = tile[l ^ 1];",
             "b[i + 3] = a[i] * 0x7000000;",
             "atomic_add(b, sub_group_reduce_add(i));",
         })
      EXPECT_TRUE(getStatistics(body, device).usedSequentialFastPath) << device << ": " << body;
}

TEST_F(FastPaths, TargetDeviceIsUsedForScheduleDependentKernels) {
  for (const char* keys :
       {"like = 'nvidia'\nresident-groups = 2", "like = 'nvidia'\nresident-groups = 2\nchecks = 'none'"})
    for (const char* body : {
             "b[0] += 1;",
             "b[atomic_inc(a)] = i;",
             "if (l == 0) tile[0] = 0; barrier(CLK_LOCAL_MEM_FENCE); b[i] = atomic_inc(tile);",
             "b[i] = tile[l]; tile[l] = i;",
             "if (l < 4) barrier(CLK_LOCAL_MEM_FENCE); b[i] = i;",
             "printf(\"%d \", i);",
             "if (l % 2) b[i] = sub_group_non_uniform_reduce_add(i);",
         })
      EXPECT_FALSE(getStatistics(body, keys).usedSequentialFastPath) << keys << ": " << body;
}

TEST_F(Engines, AgreeOnOperationsWithUnspecifiedHostResults) {
  const char* source = R"(
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void edges(global uint* out, global const uint* bits) {
      uint p = bits[get_global_id(0)], q = bits[get_global_id(1)];
      float a = as_float(p), b = as_float(q);
      half h = p < q ? as_half2(p).x : as_half2(q).y;
      uint results[] = {
        as_uint(a + b), as_uint(a * 1.0f), as_uint(-(a - b)), as_uint(a / b), as_uint(a * b + a), as_uint(fma(a, b, a)),
        as_uint(sqrt(a)), as_uint(a < b ? a : b), as_uint(fmax(a, b)), as_uint((float)((double)a * b)), as_uint(-a),
        as_ushort(h), as_ushort((half)(h * h)), (int)a, (uint)a, (uchar)a, (ulong)a >> 32, (long)a >> 32,
        as_uint((float)upsample(p, q)), (int)p / (int)q, (int)p % (int)q, p / q, p << q, (int)p >> q,
        (int)p + 1 > (int)p, (int)p * (int)q};
      for (int i = 0; i < 26; i++)
        out[get_global_linear_id() * 26 + i] = results[i];
    })";
  runner.expectSameInAllConfigs(makeTestCase(source, R"(
    options = "-cl-std=CL2.0"
    global = [12, 12]
    args.out = "zeros:3744"
    args.bits = [0, 1, 33, 0x80000000, 0xFFFFFFFF, 0x7FFFFFFF, 0x7F800000, 0xFF800000, 0x7FA07D01, 0x3F800001, 0x4F000000, 0xDF000001]
  )"));
}

TEST_F(Engines, AgreeBeyondInliningAndRegisterLimits) {
  std::string source =
      "kernel void wide(global long16* data) { size_t i = get_global_id(0); long16 sum = 0;\n";
  constexpr int kVectorCount = 6;
  for (int v = 0; v < kVectorCount; ++v)
    source += fmt::format("long16 v{0} = data[(i + {0}) % 8];\n", v);
  source += "barrier(CLK_GLOBAL_MEM_FENCE); uchar own[70];\n";
  source += "for (int first = 0; first < 70; first += 35) {\n";
  for (int k = 0; k < 35; ++k)
    source += fmt::format("own[(i + first + {0}) % 70] = {0};\n", k);
  source += "}\n";
  for (int v = 0; v < kVectorCount; ++v)
    source += fmt::format("sum ^= v{0} << {0};\n", v);
  source += "data[i + 1] = sum + own[i]; }";
  const TestCase test = makeTestCase(source, "global = 8\nlocal = 8\nargs = { data = 'range:8' }");
  runner.expectSameInAllConfigs(test);
  const RunResult result = runner.run(test, {Engine::Jit, 1}).result;
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].kind, FindingKind::OutOfBounds);
}

TEST_F(Engines, AgreeOnKernelTooLongToOptimize) {
  std::string source = "kernel void chain(global int* data) { int i = get_global_id(0), x = data[i];\n";
  for (int k = 0; k < 400; ++k)
    source += fmt::format("if (x & {}) x = x % 1000 * {} + data[(i + {}) & 7];\n", 1 << k % 5, k % 7 + 2, k);
  source += "barrier(CLK_GLOBAL_MEM_FENCE); data[i] = x; }";
  runner.expectSameInAllConfigs(makeTestCase(source, "global = 8\nlocal = 8\nargs = { data = 'range:8' }"));
}

} // namespace
} // namespace clsim

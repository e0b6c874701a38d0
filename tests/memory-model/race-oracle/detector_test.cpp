// Differential test: on random kernels, the race detector must report the same lines as RaceOracle.

#include "core/random.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/schedule_factory.hpp"
#include "tests/memory-model/race-oracle/oracle.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clsim::test {
namespace {

/// Generates a kernel with one access, barrier or fence per line, so that a line number identifies an access.
class RaceKernelGenerator {
public:
  explicit RaceKernelGenerator(std::uint64_t seed) : random_(seed), hasFineGrainedSync_(seed % 4 != 0) {}

  std::string generateSource() {
    text_ = "__kernel void f(__global int *g, __global int *gf) {\n"
            "  __local int l[8], lf[2];\n"
            "  int i = get_global_id(0), r = 0;\n";
    for (std::uint64_t remaining = 1 + random_.drawBelow(4); remaining > 0; --remaining) {
      if (hasFineGrainedSync_ && !drawOneIn(3))
        emitMessagePassing();
      else
        emitRandomAccesses();
      if (drawOneIn(2))
        emitBarrier();
    }
    return text_ + "}\n";
  }

private:
  bool drawOneIn(std::uint64_t denominator) { return random_.drawBelow(denominator) == 0; }
  std::string chooseOne(std::initializer_list<const char*> choices) {
    return choices.begin()[random_.drawBelow(choices.size())];
  }
  void emitLine(const std::string& guard, const std::string& statement) {
    text_ += "  " + guard + statement + "\n";
  }

  std::string makeSingleItemGuard() { return fmt::format("if (i == {}) ", random_.drawBelow(5)); }
  std::string makeGuard() {
    return drawOneIn(2) ? makeSingleItemGuard()
                        : chooseOne({"", "if (i & 1) ", "if (i < 2) ", "if (i > 3) "});
  }
  std::string chooseFlags() {
    return chooseOne(
        {"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"});
  }
  std::string chooseScope() {
    return "memory_scope_" + chooseOne({"device", "device", "device", "work_group", "sub_group"});
  }
  std::string chooseLocation() {
    const std::string array = chooseOne({"g", "l"});
    return array + chooseOne({"[0]", "[0]", "[1]", "[i]", "[i ^ 1]", "[i / 2]", "[(i + 3) % 6]"});
  }
  static std::string makeAtomicPointer(const std::string& location) {
    return fmt::format("({} atomic_int *)&{}", location[0] == 'g' ? "__global" : "__local", location);
  }

  std::string makeNonAtomicAccess(const std::string& location) {
    return fmt::format(fmt::runtime(chooseOne({"{0} = i;", "{0} = i;", "{0} = 1;", "r += {0};", "r += {0};",
                                               "r += {0};", "(({1} char *)&{0})[i & 3] = i;",
                                               "r += (({1} short *)&{0})[1];", "r += vload2(0, &{0}).y;"})),
                       location, location[0] == 'g' ? "__global" : "__local");
  }

  std::string makeAtomicCall(const char* function, const std::string& location, const std::string& order) {
    const bool isLoad = std::string_view(function) == "load";
    return fmt::format("atomic_{}_explicit({}, {}memory_order_{}, {});", function,
                       makeAtomicPointer(location), isLoad ? "" : "1, ", order, chooseScope());
  }
  std::string makeAtomicWrite(const std::string& location) {
    return drawOneIn(2)
               ? makeAtomicCall("store", location, chooseOne({"relaxed", "release", "release", "seq_cst"}))
               : makeAtomicUpdate(location);
  }
  std::string makeAtomicRead(const std::string& location) {
    return drawOneIn(2)
               ? makeAtomicCall("load", location, chooseOne({"relaxed", "acquire", "acquire", "seq_cst"}))
               : makeAtomicUpdate(location);
  }
  std::string makeAtomicUpdate(const std::string& location) {
    if (!hasFineGrainedSync_ || drawOneIn(5))
      return fmt::format(fmt::runtime(chooseOne({"atomic_inc(&{});", "atomic_cmpxchg(&{}, 0, 1);"})),
                         location);
    return makeAtomicCall("fetch_add", location,
                          chooseOne({"relaxed", "acquire", "release", "acq_rel", "acq_rel", "seq_cst"}));
  }
  std::string makeFence(const char* order) {
    const std::string spaces = chooseFlags();
    if (drawOneIn(5))
      return fmt::format("mem_fence({});", spaces);
    const std::string fenceOrder = chooseOne({order, "acq_rel", "seq_cst"});
    return fmt::format("atomic_work_item_fence({}, memory_order_{}, {});", spaces, fenceOrder, chooseScope());
  }

  void emitBarrier() {
    const std::string name = hasFineGrainedSync_ && drawOneIn(3) ? "sub_group_barrier" : "barrier";
    emitLine("", fmt::format("{}({});", name, drawOneIn(8) ? "0" : chooseFlags()));
  }

  void emitRandomAccesses() {
    for (std::uint64_t remaining = 1 + random_.drawBelow(3); remaining > 0; --remaining) {
      const std::string guard = makeGuard();
      const std::string location = chooseLocation();
      emitLine(guard, !drawOneIn(4)                         ? makeNonAtomicAccess(location)
                      : hasFineGrainedSync_ && drawOneIn(2) ? makeAtomicWrite(location)
                                                            : makeAtomicUpdate(location));
    }
  }

  /// Emits a chain of work-items that pass data through flags, correctly or not. Purely random accesses would
  /// rarely synchronize.
  void emitMessagePassing() {
    const std::string data = chooseOne({"g[0]", "g[0]", "g[7]", "l[0]", "l[7]"});
    std::string guard = makeSingleItemGuard();
    for (std::uint64_t linkCount = 1 + random_.drawBelow(2); linkCount > 0; --linkCount) {
      const std::string flag = chooseOne({"gf[0]", "gf[0]", "gf[1]", "lf[0]"});
      if (!drawOneIn(4))
        emitLine(guard, drawOneIn(2) ? data + " = i;" : makeNonAtomicAccess(data));
      if (drawOneIn(5))
        emitBarrier();
      if (drawOneIn(2))
        emitLine(guard, makeFence("release"));
      emitLine(guard, makeAtomicWrite(flag));
      if (const std::string otherGuard = makeSingleItemGuard(); drawOneIn(3))
        emitLine(otherGuard, drawOneIn(6) ? flag + " = 2;" : makeAtomicWrite(flag));
      guard = makeSingleItemGuard();
      emitLine(guard, makeAtomicRead(flag));
      if (drawOneIn(2))
        emitLine(guard, makeFence("acquire"));
    }
    if (drawOneIn(5)) {
      emitBarrier();
      guard = makeSingleItemGuard();
    }
    emitLine(guard, drawOneIn(2) ? data + " = i;" : makeNonAtomicAccess(data));
  }

  Random random_;
  bool hasFineGrainedSync_; ///< If false, the kernel has only barriers and relaxed atomics.
  std::string text_;
};

struct LaunchCounts {
  int racy = 0;
  int clean = 0;
  int orderedByAtomics = 0;
};

void compareWithOracle(const LaunchRequest& request, const Program& program, LaunchCounts& counts) {
  const Launch launch = prepareRequest(request, program).launch;
  RaceOracle oracle(resolveDeviceModel(request.options).subGroupSize);
  Observer* const observer = &oracle;
  const RunResult observed = run(launch.clone(), request.options, {.observers = {&observer, 1}});
  const std::set<RaceOracle::LinePair> races = oracle.getRaces();
  std::set<std::uint32_t> expectedLines;
  for (const auto& [first, second] : races)
    expectedLines.insert({first, second});

  for (const RunResult& result : {run(launch, request.options), observed}) {
    ASSERT_EQ(result.status, RunStatus::Completed);
    std::set<std::uint32_t> reportedLines;
    for (const Finding& finding : result.findings)
      for (const SourceRange& location : finding.locations)
        reportedLines.insert(location.line);
    ASSERT_EQ(reportedLines, expectedLines) << joinShellArgs(serializeOptions(request));
  }
  ++(races.empty() ? counts.clean : counts.racy);
  counts.orderedByAtomics += races != oracle.getRacesWithBarriersOnly() ? 1 : 0;
}

TEST(RaceDetector, ReportsSameLinesAsBruteForceOracle) {
  constexpr std::uint64_t kKernelCount = 200;
  // 0 unless --gtest_random_seed selects another batch.
  const std::uint64_t firstSeed = GTEST_FLAG_GET(random_seed) * kKernelCount;
  LaunchCounts counts;
  for (std::uint64_t seed = firstSeed; seed < firstSeed + kKernelCount; ++seed) {
    LaunchRequest request{
        .units = {{.fileName = "kernel.cl", .text = RaceKernelGenerator(seed).generateSource()}}};
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, request.units[0].text));
    setOptions(request,
               splitShellArgs("--options -cl-std=CL2.0 --checks data-race --local-init zero --global 6 "
                              "--sub-group-size 2 --arg g=zeros:8 --arg gf=zeros:2"));
    const Program program = compileRequest(request);
    Random random(~seed);
    for (const char* schedule : {"forward", "reverse", "round-robin", "random", "pct", "adversarial"})
      for (const int warp : {1, 2, 32, 64}) {
        const std::uint64_t local = std::array{1, 2, 3, 3, 6, 6}[random.drawBelow(6)];
        const std::uint64_t residentGroups = 1 + random.drawBelow(4);
        setOptions(request, splitShellArgs(fmt::format(
                                "--schedule {} --warp {} --local {} --resident-groups {} --seed {}", schedule,
                                warp, local, residentGroups, random.drawBelow(100))));
        ASSERT_NO_FATAL_FAILURE(compareWithOracle(request, program, counts));
      }
  }
  EXPECT_GT(counts.racy, 1000);
  EXPECT_GT(counts.clean, 300);
  EXPECT_GT(counts.orderedByAtomics, 100);
}

} // namespace
} // namespace clsim::test

// The fast path duplicates the access rules in order to skip the slow path. These kernels access memory at
// the boundaries of those rules. Both engines must give the same report with the fast path as the slow path
// gives alone.

#include "core/random.hpp"
#include "simulator/report/json.hpp"
#include "simulator/schedule_factory.hpp"
#include "tests/support/launches.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clsim::test {
namespace {

class AccessKernelGenerator {
public:
  explicit AccessKernelGenerator(std::uint64_t seed) : random_(seed), initializesMemory_(seed % 2 == 0) {}

  /// Each object has 72 bytes, which is not a multiple of the size of the wider types.
  std::string generateSource() {
    std::string text = "kernel void k(global char *a, global char *b, constant char *c, global long *out) {\n"
                       "local long shared[9]; long own[9], r = 0; int i = get_global_id(0);\n";
    // Most uninitialized reads make the AssumeDefined variant bail out, which would bypass its fast path.
    if (initializesMemory_)
      text += "for (int k = 0; k < 9; k++) { own[k] = k; if (get_local_id(0) == 0) shared[k] = k; } "
              "barrier(CLK_LOCAL_MEM_FENCE);\n";
    text += fmt::format("for (int round = 0; round < {}; round++) {{\n", pickOne({"1", "2"}));
    for (std::uint64_t remainingCount = 1 + random_.drawBelow(5); remainingCount > 0; --remainingCount)
      text += random_.drawBelow(6) == 0
                  ? pickOne({"barrier(CLK_LOCAL_MEM_FENCE);\n", "barrier(CLK_GLOBAL_MEM_FENCE);\n"})
                  : generateAccess();
    return text + "}\nout[i] = r; }\n";
  }

  std::string generateOptions() {
    return fmt::format("--global 4 --local {} --arg a={}:72 --arg b={} --arg c=range:72 --arg out=zeros:4 {}",
                       pickOne({"1", "2", "4"}), initializesMemory_ ? "range" : pickOne({"range", "uninit"}),
                       pickOne({"zeros:72", "zeros:72", "same:a", "null"}),
                       pickOne({"", "", "", "--read-only a", "--write-only a"}));
  }

private:
  std::string pickOne(std::initializer_list<const char*> choices) {
    return choices.begin()[random_.drawBelow(choices.size())];
  }

  std::string generateAccess() {
    const std::string object = pickOne({"a", "a", "b", "c", "shared", "own", "(i & 1 ? a : b)"});
    const std::string space = object == "c"        ? "constant"
                              : object == "shared" ? "local"
                              : object == "own"    ? "private"
                                                   : "global";
    const std::string type = pickOne({"char", "short", "int", "int", "long", "int2", "char3", "int4"});
    const std::string index = pickOne(
        {"i", "i", "i + round", "0", "i / 2", "i - 1", "72 / sizeof(T) - 4 + i", "72 / sizeof(T) - i"});
    const std::string pointer = fmt::format("(({0} T *)(({0} char *){1} + {2}) + {3})", space, object,
                                            pickOne({"0", "0", "0", "0", "1", "4"}), index);
    const bool isScalar = std::isdigit(static_cast<unsigned char>(type.back())) == 0;
    std::string statement = fmt::format("r += (*{}){};", pointer, isScalar ? "" : ".y");
    if (const std::uint64_t choice = random_.drawBelow(6); space != "constant" && choice < 2)
      statement = fmt::format("*{} = (T)({});", pointer, pickOne({"i", "1"}));
    else if (choice == 2 && type == "int" && space != "constant" && space != "private")
      statement = fmt::format("{}atomic_add({}, 1);", pickOne({"", "r += "}), pointer);
    else if (choice == 3 && isScalar)
      statement = fmt::format("r += vload3(0, {}).z;", pointer);
    return fmt::format("{{ typedef {} T; {}{} }}\n", type, pickOne({"", "", "if (i == 1) "}), statement);
  }

  Random random_;
  bool initializesMemory_;
};

TEST(FastPath, MatchesSlowPathOnBoundaryAccesses) {
  const std::uint64_t firstSeed = getEnvironmentNumber("CLSIM_FIRST_SEED", 0);
  std::map<FindingKind, int> findingCounts;
  int cleanCount = 0;
  for (std::uint64_t seed = firstSeed; seed < firstSeed + getEnvironmentNumber("CLSIM_SEEDS", 250); ++seed) {
    AccessKernelGenerator generator(seed);
    const std::string source = generator.generateSource();
    const std::string args = generator.generateOptions();
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, args, source));
    const PreparedLaunch prepared = prepareSource(source, args);
    RunOptions options = prepared.request.options;

    const Launch observed = prepared.launch.clone();
    const LaunchReport slow =
        makeReport(observed, run(observed, options, {.policy = resolveSchedule(observed, options)().get()}));
    for (const Engine engine : {Engine::Interpreter, Engine::Jit}) {
      options.engine = engine;
      const Launch launch = prepared.launch.clone();
      ASSERT_EQ(renderJson(makeReport(launch, run(launch, options))), renderJson(slow));
    }
    cleanCount += slow.result.findings.empty() ? 1 : 0;
    for (const Finding& finding : slow.result.findings)
      ++findingCounts[finding.kind];
  }
  using enum FindingKind;
  for (const FindingKind kind : {DataRace, OutOfBounds, Uninitialized, Misaligned, AccessMode})
    EXPECT_GT(findingCounts[kind], 10) << getKindInfo(kind).name;
  EXPECT_GT(cleanCount, 10);
}

} // namespace
} // namespace clsim::test

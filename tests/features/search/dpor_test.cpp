// Tests dynamic partial-order reduction (DPOR), against brute force and on known schedule counts.

#include "features/search/dpor.hpp"

#include "core/random.hpp"
#include "features/search/search_results.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "tests/support/launches.hpp"

#include <numeric>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clsim::test {
namespace {

/// Enumerates every sequence of scheduling decisions, without any reduction.
class BruteForcePolicy final : public SchedulePolicy {
public:
  [[nodiscard]] bool isPreemptive() const override { return true; }
  WarpId selectNextWarp(const RunQueue& ready) override { return ready.getByRank(choose(ready.size())); }

  GroupId selectNextGroup(std::uint32_t started, std::uint32_t count) override {
    if (started == 0) {
      unstarted_.resize(count);
      std::iota(unstarted_.begin(), unstarted_.end(), 0);
    }
    const auto selected = unstarted_.begin() + choose(count - started);
    const GroupId group{*selected};
    unstarted_.erase(selected);
    return group;
  }

  bool advance() {
    position_ = 0;
    while (!decisions_.empty() && ++decisions_.back().value == decisions_.back().optionCount)
      decisions_.pop_back();
    return !decisions_.empty();
  }

private:
  struct Decision {
    std::uint32_t value;
    std::uint32_t optionCount;
  };

  std::uint32_t choose(std::uint32_t optionCount) {
    if (position_ == decisions_.size())
      decisions_.push_back({0, optionCount});
    return decisions_[position_++].value;
  }

  std::vector<Decision> decisions_;
  std::size_t position_ = 0;
  std::vector<std::uint32_t> unstarted_;
};

class RandomLaunchGenerator {
public:
  /// Every third seed tests stale local memory.
  explicit RandomLaunchGenerator(std::uint64_t seed) : random_(seed), testsStaleLocal_(seed % 3 == 0) {}

  std::string generateOptions() {
    if (testsStaleLocal_)
      return selectRandom(
                 {"--global 2 --local 1 --resident-groups 1", "--global 3 --local 1 --resident-groups 1",
                  "--global 3 --local 1 --resident-groups 2", "--global 4 --local 2 --resident-groups 1"}) +
             " --local-init stale --options -cl-std=CL2.0 --arg g=zeros:6";
    return selectRandom({"--global 2 --local 1", "--global 2 --local 2", "--global 3 --local 1",
                         "--global 3 --local 3", "--global 4 --local 2", "--global 4 --local 4 --warp 2",
                         "--global 4 --local 2 --warp 2", "--global 3 --local 1 --resident-groups 2",
                         "--global 4 --local 2 --resident-groups 1"}) +
           selectRandom({"", "", " --memory weak"}) + selectRandom({"", " --local-init stale"}) +
           selectRandom({"", " --barriers counting"}) + " --options -cl-std=CL2.0 --arg g=zeros:6";
  }

  std::string generateSource() {
    std::string body;
    for (std::uint64_t remaining = 2 + random_.drawBelow(4); remaining > 0; --remaining) {
      const std::string guard = selectRandom(
          {"", "", "if (i == 0) ", "if (i == 1) ", "if (i != 0) ", "if (i == 2) ", "if (r & 1) "});
      body += "  " + guard + generateStatement() + "\n";
    }
    return "__kernel void tiny(__global int *g) {\n  __local int l[2];\n  int i = get_global_id(0), r = i + "
           "1;\n" +
           body + selectRandom({"", "  g[2 + i] = r;\n", "  if (i == 1) g[2] = r;\n"}) + "}\n";
  }

private:
  std::string selectRandom(std::initializer_list<const char*> alternatives) {
    return alternatives.begin()[random_.drawBelow(alternatives.size())];
  }

  std::string generateStatement() {
    if (testsStaleLocal_)
      return fmt::format(
          fmt::runtime(selectRandom({"{0} = r;", "r = 3 * r + {0};", "r += atomic_xchg(&{0}, i);",
                                     "r += atomic_cmpxchg(&{0}, 1, i);", "r += atomic_and(&{0}, 0);",
                                     "atomic_max(&{0}, r);", "g[2 + i] = r;"})),
          selectRandom({"l[0]", "l[i & 1]"}));
    const std::string lvalue = selectRandom({"g[0]", "g[0]", "g[1]", "g[i & 1]", "l[0]", "l[i & 1]"});
    return fmt::format(
        fmt::runtime(selectRandom(
            {"{0} = r;", "{0} = r;", "r = 3 * r + {0};", "r = 3 * r + {0};", "r += atomic_add(&{0}, r);",
             "r += atomic_cmpxchg(&{0}, 0, r);", "atomic_xchg(&{0}, r);",
             "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "while (atomic_or(&g[1], 0) == 0) {{}}",
             "while (atomic_cmpxchg(&g[0], 0, 1) != 0) {{}}", "atomic_xchg(&g[0], 0);",
             "((__global char *)g)[i] = r;", "printf(\"%d \", r);",
             "atomic_store((__global atomic_int *)&g[1], r);",
             "r += atomic_load((__global atomic_int *)&g[1]);"})),
        lvalue);
  }

  Random random_;
  bool testsStaleLocal_;
};

/// The outcomes of a search, and each kind of finding with its lines.
struct CoveredResults {
  std::set<Fingerprint> outcomes;
  std::set<std::pair<FindingKind, std::uint32_t>> findings;

  void add(const SearchRun& searchRun) {
    outcomes.insert(searchRun.computeFingerprint());
    for (const Finding& finding : searchRun.result.findings)
      for (const SourceRange& location : finding.locations)
        findings.emplace(finding.kind, location.line);
  }
};

/// Compares DPOR with brute force on one launch. Returns false if either needs too many schedules.
bool compareWithBruteForce(std::uint64_t seed) {
  constexpr std::uint64_t kMaxScheduleCount = 3000;
  RandomLaunchGenerator generator(seed);
  const std::string options = generator.generateOptions();
  const std::string source = generator.generateSource();
  SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, options, source));
  const PreparedLaunch launch = prepareSource(source, options);
  const ScheduleRunner runner(launch.launch, launch.request.options);

  CoveredResults reduced;
  if (!exploreExhaustively(runner, kMaxScheduleCount, [&](const SearchRun& searchRun, const Trace&) {
        reduced.add(searchRun);
        return true;
      }))
    return false;
  CoveredResults bruteForceResults;
  BruteForcePolicy bruteForce;
  std::uint64_t scheduleCount = 0;
  do {
    if (++scheduleCount > kMaxScheduleCount)
      break;
    bruteForceResults.add(runner.run(bruteForce));
  } while (bruteForce.advance());
  if (scheduleCount > kMaxScheduleCount) {
    EXPECT_TRUE(std::ranges::includes(reduced.outcomes, bruteForceResults.outcomes));
    EXPECT_TRUE(std::ranges::includes(reduced.findings, bruteForceResults.findings));
    return false;
  }
  EXPECT_EQ(reduced.outcomes, bruteForceResults.outcomes);
  EXPECT_EQ(reduced.findings, bruteForceResults.findings);
  return true;
}

TEST(Exhaustive, MatchesBruteForceOutcomesAndFindings) {
  constexpr std::uint64_t kLaunchCount = 150;
  // 0 unless --gtest_random_seed selects another batch.
  const std::uint64_t firstSeed = GTEST_FLAG_GET(random_seed) * kLaunchCount;
  std::uint64_t comparedCount = 0;
  for (std::uint64_t seed = firstSeed; seed < firstSeed + kLaunchCount; ++seed)
    comparedCount += compareWithBruteForce(seed) ? 1 : 0;
  RecordProperty("compared", static_cast<int>(comparedCount));
  EXPECT_GT(comparedCount, kLaunchCount / 2);
}

SearchResults exploreSource(const std::string& source, std::string_view options,
                            std::uint64_t runCount = 2000) {
  const PreparedLaunch launch = prepareSource(source, options);
  return exploreSchedules(ScheduleRunner(launch.launch, launch.request.options), {.maxRunCount = runCount});
}

TEST(Exhaustive, RunsEachOrderOfAtomicsOnce) {
  const SearchResults results =
      exploreSource(kAtomicCounter, "--global 5 --local 5 --arg next=0 --arg out=zeros:5");
  EXPECT_TRUE(results.exhaustive);
  EXPECT_EQ(results.outcomes.size(), 120U);
  EXPECT_EQ(results.runCount, 1 + 120U);
}

TEST(Exhaustive, NeedsOneRunForIndependentWorkItems) {
  const SearchResults results = exploreSource(R"(__kernel void mirror(__global int *g) {
    __local int l[8];
    l[get_local_id(0)] = g[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    g[get_global_id(0)] = l[7 - get_local_id(0)];
  })",
                                              "--global 256 --local 8 --arg g=range:256");
  EXPECT_TRUE(results.exhaustive);
  EXPECT_EQ(results.runCount, 1 + 1U);
}

TEST(Exhaustive, CoversAllOrdersOfSpinLock) {
  const SearchResults results = exploreSource(R"(__kernel void locked(__global int *lock, __global int *log) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *log = *log * 10 + get_global_id(0) + 1;
    atomic_xchg(lock, 0);
  })",
                                              "--global 3 --local 1 --arg lock=0 --arg log=0", 20'000);
  EXPECT_TRUE(results.exhaustive);
  EXPECT_EQ(results.outcomes.size(), 6U);
}

TEST(Exhaustive, IsFalseWhenRunLimitIsTooLow) {
  const SearchResults results =
      exploreSource(kAtomicCounter, "--global 5 --local 5 --arg next=0 --arg out=zeros:5", 100);
  EXPECT_FALSE(results.exhaustive);
  EXPECT_EQ(results.runCount, 100U);
}

TEST(Exhaustive, IsFalseForLoopThatCountsPolls) {
  const SearchResults results = exploreSource(R"(__kernel void wait(__global int *g) {
    int polls = 0;
    if (get_global_id(0) == 1)
      atomic_xchg(g, 1);
    else
      while (atomic_or(g, 0) == 0)
        polls++;
    g[1 + get_global_id(0)] = polls;
  })",
                                              "--global 2 --local 1 --arg g=zeros:3", 200);
  EXPECT_FALSE(results.exhaustive);
}

} // namespace
} // namespace clsim::test

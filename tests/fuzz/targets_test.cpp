// Runs every fuzz target on deterministic mutations of the seed files, without libFuzzer.

#include "tests/fuzz/targets.hpp"

#include "core/random.hpp"
#include "simulator/io/files.hpp"
#include "tests/support/support.hpp"

#include <filesystem>

namespace clsim {
namespace {

TEST(FuzzTargets, AcceptOrRejectMutatedSeeds) {
  for (const FuzzTarget& target : getFuzzTargets()) {
    unsigned acceptedCount = 0;
    for (const char* directory : {"tests/fuzz/seeds", "tests/simulator/request/samples"})
      for (const auto& file : std::filesystem::directory_iterator(getProjectPath(directory))) {
        const std::string seed = readFile(file.path());
        if (!target.accepts(seed))
          continue;
        ++acceptedCount;
        Random random(seed.size());
        for (unsigned round = 0; round < 100; ++round) {
          std::string bytes =
              seed.substr(0, round % 4 == 0 ? random.drawBelow(seed.size()) + 1 : seed.size());
          bytes[random.drawBelow(bytes.size())] =
              round % 2 == 0 ? seed[random.drawBelow(seed.size())] : static_cast<char>(random.drawBits());
          ASSERT_NO_THROW(static_cast<void>(target.accepts(bytes)))
              << target.name << " on " << file.path() << " in round " << round;
        }
      }
    EXPECT_GT(acceptedCount, 0U) << target.name << " rejects every seed, so fuzzing it would be ineffective";
  }
}

TEST(FuzzTargets, CheckShardRejectsFloatAsCount) {
  const std::span targets = getFuzzTargets();
  const FuzzTarget& target = *std::ranges::find(targets, std::string_view("check-shard"), &FuzzTarget::name);
  std::string results = readFile(getProjectPath("tests/fuzz/seeds/check-results.json"));
  EXPECT_TRUE(target.accepts(results));
  EXPECT_FALSE(target.accepts(results.replace(results.find("100"), 3, "1e40")));
}

} // namespace
} // namespace clsim

// Tests the disk cache of compiled code: lookup, corruption, eviction, concurrency and invalidation.

#include "frontend/disk_cache.hpp"

#include "tests/support/support.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <thread>

namespace clsim {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class DiskCacheTest : public testing::Test {
protected:
  [[nodiscard]] std::vector<fs::path> listEntries(const char* directory = "clsim") const {
    std::vector<fs::path> paths;
    if (workspace.hasFile(directory))
      for (const fs::directory_entry& entry : fs::directory_iterator(workspace.getPath(directory)))
        if (entry.path().filename().string().starts_with("llvmcache-"))
          paths.push_back(entry.path());
    return paths;
  }

  /// Writes a program that is large enough to be cached, and has a finding that quotes a header.
  void writeProgram() const {
    std::string source =
        "#include \"step.h\"\nkernel void k(global int *a) {\n  int x = a[get_global_id(0)];\n";
    for (int line = 0; line < 400; ++line)
      source += fmt::format("  x = (x ^ {}) % 1000; // A line that makes the program longer.\n", line);
    workspace.writeFile("k.cl", source + "  put(a, x);\n}\n");
    workspace.writeFile("late/step.h", "void put(global int *a, int x) { a[get_global_id(0) + 4] = x; }\n");
  }

  ProcessResult runKernel(const std::string& environment = "") const {
    return workspace.runShell("XDG_CACHE_HOME=$PWD " + environment +
                              " clsim run k.cl -I early -I late --global 4 --arg a=range:7 --engine jit");
  }

  TempWorkspace workspace;
  DiskCache cache{workspace.getPath("clsim"), 1U << 20U};
  CacheKey key = CacheKey("test").add("a").add("bc");
};

TEST_F(DiskCacheTest, FindsEntryOnlyWithSameKeyParts) {
  const std::string bytes("line\n\0more", 10);
  cache.store(key, bytes);
  EXPECT_EQ(cache.find(CacheKey("test").add("a").add("bc")), bytes);
  EXPECT_EQ(cache.find(CacheKey("test").add("ab").add("c")), std::nullopt);
}

TEST_F(DiskCacheTest, IgnoresCorruptOrTruncatedEntry) {
  cache.store(key, "contents");
  const std::string name = "clsim/" + listEntries().at(0).filename().string();
  const std::string original = workspace.readFile(name);
  ASSERT_TRUE(original.starts_with("clsim cache 1 "));
  for (std::size_t offset = 0; offset < original.size(); ++offset) {
    std::string changed = original;
    ++changed[offset];
    for (const std::string& corrupted : {changed, original.substr(0, offset)}) {
      workspace.writeFile(name, corrupted);
      ASSERT_EQ(cache.find(key), std::nullopt) << corrupted;
    }
  }
  cache.store(key, "contents");
  EXPECT_EQ(cache.find(key), "contents");
}

TEST_F(DiskCacheTest, StaysWithinSizeLimit) {
  const std::string contents(100'000, 'x');
  for (int i = 0; i < 50; ++i)
    cache.store(CacheKey("test").add(std::to_string(i)), contents);
  EXPECT_THAT(listEntries().size(), testing::AllOf(testing::Ge(5), testing::Le(10)));
}

TEST_F(DiskCacheTest, NeverReturnsPartialEntryUnderConcurrentStores) {
  const std::string contents(200'000, 'x');
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread)
    threads.emplace_back([&] {
      for (int round = 0; round < 30; ++round) {
        cache.store(key, contents);
        EXPECT_EQ(cache.find(key).value_or(contents), contents);
      }
    });
  threads.clear();
  EXPECT_EQ(cache.find(key), contents);
}

TEST_F(DiskCacheTest, WarmRunReusesEntriesAndPrintsSameOutput) {
  writeProgram();
  const ProcessResult cold = runKernel();
  ASSERT_THAT(cold.out + cold.err, HasSubstr("step.h:1"));
  ASSERT_EQ(listEntries().size(), 2); // The program and its machine code.
  // A rewritten entry would be a new file, with a link count of 1.
  ASSERT_EQ(workspace.runShell("cp -al clsim links").status, 0);
  const ProcessResult warm = runKernel();
  EXPECT_EQ(std::tie(warm.status, warm.out, warm.err), std::tie(cold.status, cold.out, cold.err));
  for (const fs::path& entry : listEntries())
    EXPECT_EQ(fs::hard_link_count(entry), 2);

  for (const fs::path& entry : listEntries())
    fs::resize_file(entry, fs::file_size(entry) / 2);
  EXPECT_EQ(runKernel().out, cold.out);
}

TEST_F(DiskCacheTest, DetectsModifiedOrShadowedHeader) {
  writeProgram();
  EXPECT_EQ(runKernel().status, 1);
  workspace.writeFile("late/step.h", "void put(global int *a, int x) { a[get_global_id(0) + 0] = x; }\n");
  EXPECT_EQ(runKernel().status, 0);
  workspace.writeFile("early/step.h", "void put(global int *a, int x) { a[0] = get_global_id(0); }\n");
  EXPECT_EQ(runKernel().status, 1);
}

TEST_F(DiskCacheTest, RunsWhenDisabledOrDirectoryIsUnavailable) {
  writeProgram();
  const ProcessResult uncached = runKernel("CLSIM_CACHE_MB=0");
  EXPECT_EQ(uncached.status, 1);
  EXPECT_FALSE(workspace.hasFile("clsim"));
  workspace.writeFile("clsim", "a file instead of the directory");
  EXPECT_EQ(runKernel().out, uncached.out);

  const ProcessResult rejected = runKernel("CLSIM_CACHE_MB=lots");
  EXPECT_EQ(rejected.status, 2);
  EXPECT_THAT(rejected.err, HasSubstr("CLSIM_CACHE_MB must be a number"));
}

} // namespace
} // namespace clsim

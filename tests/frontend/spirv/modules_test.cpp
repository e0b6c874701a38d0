// Tests SPIR-V modules end to end: findings, debug information, specialization constants and invalid input.

#include "frontend/spirv/framing.hpp"
#include "tests/frontend/spirv/toolchain.hpp"
#include "tests/support/tools.hpp"

#include <nlohmann/json.hpp>

#include <fmt/ranges.h>

namespace clsim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kRacySource = R"(void add(__global int *total, int n) {
    *total += n;
}
__kernel void count(__global int *total, __global int *last, int n) {
    add(total, n);
    last[0] = get_global_id(0);
})";

constexpr const char* kSpecializedSource = R"(
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int value);
float __attribute__((overloadable)) __spirv_SpecConstant(int id, float value);
bool __attribute__((overloadable)) __spirv_SpecConstant(int id, bool value);
__kernel void fill(__global float *out) {
    out[get_global_id(0) * __spirv_SpecConstant(1, 1)] =
        __spirv_SpecConstant(2, 0.5f) + __spirv_SpecConstant(3, -1) + (__spirv_SpecConstant(4, (bool)0) ? 100 : 0);
})";

std::size_t countOccurrences(const std::string& text, std::string_view phrase) {
  std::size_t count = 0;
  for (std::size_t offset = 0; (offset = text.find(phrase, offset)) != std::string::npos; ++offset)
    ++count;
  return count;
}

class SpirvModules : public SpirvToolchainTest {
protected:
  SpirvModules() {
    workspace.writeFile("racy.cl", kRacySource);
    workspace.writeFile("fill.cl", kSpecializedSource);
  }
};

TEST_F(SpirvModules, ReportSameFindingAsSource) {
  const std::string options = " --global 10 --local 2";
  const ProcessResult source =
      runShell("cp $PROJECT/examples/neighbour.cl . && clsim run neighbour.cl" + options);
  const ProcessResult module = runShell("spirv neighbour -O0 -g && clsim run neighbour.spv" + options);
  EXPECT_EQ(module.status, 1);
  EXPECT_EQ(module.out, source.out);
  EXPECT_EQ(module.err, "");
}

TEST_F(SpirvModules, KeepLineNumbersButOmitModifiedSource) {
  const ProcessResult result =
      runShell("spirv racy -O0 -g && sed -i 's/+=/-=/' racy.cl && clsim run racy.spv --global 2");
  EXPECT_THAT(result.out, AllOf(HasSubstr("racy.cl:2:"), HasSubstr("'total[0]'"), Not(HasSubstr("-="))));
}

TEST_F(SpirvModules, UseListingsAndNumberedParametersWithoutDebugInfo) {
  const ProcessResult result =
      runShell("spirv racy -O0 -fdiscard-value-names && clsim run racy.spv --global 2 --arg arg2=5");
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("arg0: int[1] = 10\n"), HasSubstr("racy.spv(add):"),
                    HasSubstr("racy.spv(count):"), HasSubstr("'arg1[0]'"), HasSubstr("2 errors")));
  EXPECT_THAT(result.out, AllOf(HasSubstr("compile it with -g"), Not(HasSubstr("optimized"))));
}

TEST_F(SpirvModules, ShowSourceWithLineTablesOnly) {
  const ProcessResult result = runShell("spirv racy -O0 -gline-tables-only && clsim run racy.spv --global 2");
  EXPECT_THAT(result.out, AllOf(HasSubstr("*total += n;"), HasSubstr("'arg0[0]'")));
}

TEST_F(SpirvModules, KeepVariablesOfInlinedCallsAlive) {
  workspace.writeFile("k.cl", R"(
    __attribute__((always_inline)) int first(int unused, int *all) { int *p = all; return *p; }
    __attribute__((always_inline)) void nothing(int unused) {}
    __kernel void k(__global int *out) { int x = 7; nothing(x); out[0] = first(1, &x); })");
  const ProcessResult result = runShell("spirv k -O0 -g && clsim run k.spv --global 1");
  EXPECT_THAT(result.out, AllOf(HasSubstr("= 7\n"), HasSubstr("no findings")));
}

TEST_F(SpirvModules, AllowCopyingPaddingAtEveryOptimizationLevel) {
  workspace.writeFile("k.cl", R"(
    typedef struct { char tag; int value; } Small;
    typedef struct { char tag; float4 place; short uses; } Large;
    __kernel void k(__global Small *small, __global Large *large) {
      __local Small s[4];
      __local Large l[4];
      const int i = get_local_id(0);
      s[i].tag = l[i].tag = l[i].uses = 1;
      l[i].place = i;
      if (i < WRITERS)
        s[i].value = i;
      barrier(CLK_LOCAL_MEM_FENCE);
      small[i] = s[3 - i];
      Large copy = l[3 - i];
      ++copy.uses;
      large[i] = copy;
    })");
  for (const char* flags : {"-O0", "-O2", "-O2 -g"})
    for (const auto& [writers, verdict] : {std::pair(4, "no findings"), {3, "1 error"}})
      EXPECT_THAT(
          runShell(fmt::format("spirv k {} -DWRITERS={} && clsim run k.spv --global 4", flags, writers)).out,
          HasSubstr(verdict))
          << flags;
}

TEST_F(SpirvModules, CountLocalMemoryOfCalledKernel) {
  workspace.writeFile("nest.cl",
                      R"(__kernel void inner(__global int *out) { __local int a[64]; *out = a[1] = 1; }
__kernel void outer(__global int *out) { __local int b[16]; inner(out); *out += b[1] = 2; })");
  ASSERT_EQ(runShell("spirv nest -O0").status, 0);
  for (const std::string file : {"nest.cl", "nest.spv"}) {
    const std::string runCommand = "clsim run " + file + " --global 1 --limits 1,256,1024 --kernel ";
    EXPECT_EQ(runShell(runCommand + "inner").status, 0) << file;
    EXPECT_THAT(runShell(runCommand + "outer").err, HasSubstr(" 320 bytes")) << file;
  }
}

TEST_F(SpirvModules, PrintOptimizationCaveatOnce) {
  for (const char* flags : {"-O2 -g", "-O2"}) {
    const ProcessResult result =
        runShell(fmt::format("spirv racy {} && clsim run racy.spv --global 2 2>&1", flags));
    EXPECT_THAT(result.out, AllOf(HasSubstr("2 errors"), Not(HasSubstr("were tried"))));
    EXPECT_EQ(countOccurrences(result.out, "as it was optimized"), 1U) << result.out;
  }
}

TEST_F(SpirvModules, AreSavedWithSourceAndSpecializationConstants) {
  const ProcessResult first =
      runShell("spirv fill -O0 -g && clsim run fill.spv --global 4 --local 4 --arg out=zeros:4 "
               "--specialize 1=int:2 --save fill.clrun");
  ASSERT_THAT(first.out, HasSubstr("[out-of-bounds]")) << first.err;
  EXPECT_EQ(runShell("rm fill.cl fill.spv && clsim run fill.clrun").out, first.out);
  EXPECT_EQ(runShell("clsim run fill.clrun --specialize 1=int:1").status, 0);
  const ProcessResult unpacked =
      runShell("clsim unpack fill.clrun parts >/dev/null && rm fill.clrun && clsim test parts");
  EXPECT_TRUE(workspace.hasFile("parts/fill.spv"));
  EXPECT_THAT(unpacked.out, AllOf(HasSubstr("[out-of-bounds]"), HasSubstr("out[get_global_id(0) *")));
}

TEST_F(SpirvModules, WorkWithExploreAndCheck) {
  const ProcessResult explored =
      runShell("spirv racy -O2 -g && clsim explore racy.spv --global 2 --local 1 --arg n=1 "
               "--arg total=0 --arg last=0 --format json");
  EXPECT_EQ(nlohmann::json::parse(explored.out)["outcomes"].size(), 4U);
  const ProcessResult checked = runShell("spirv fill -O0 -g && clsim check fill.spv --arg out=zeros:global "
                                         "--specialize 1=int:2 --runs 200 --format json");
  const std::string replay = fmt::to_string(fmt::join(
      nlohmann::json::parse(checked.out)["findings"][0]["replay"].get<std::vector<std::string>>(), "' '"));
  EXPECT_THAT(runShell("clsim run fill.spv '" + replay + "'").out, HasSubstr("[out-of-bounds]"));
}

TEST_F(SpirvModules, AcceptSpecializationConstants) {
  const std::string runCommand = "clsim run fill.spv --global 1 --arg out=0 ";
  EXPECT_THAT(runShell("spirv fill -O2 -g && " + runCommand).out, HasSubstr("= -0.5\n"));
  EXPECT_THAT(runShell(runCommand +
                       "--specialize 2=float:2 --options -w --specialize 3=int:-7 --specialize 4=bool:true")
                  .out,
              HasSubstr("= 95\n"));
  for (const auto& [specialization, message] :
       {std::pair("9=int:1", "no specialization constant 9; its ids are 1, 2, 3, 4"),
        {"1=long:1", "has 32 bits, and its value has 64"},
        {"1=5", "is not ID=TYPE:VALUE"}}) {
    const ProcessResult result = runShell(runCommand + "--specialize " + specialization);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  EXPECT_THAT(runShell("clsim run racy.cl --global 1 --specialize 1=int:1").err, HasSubstr("only SPIR-V"));
}

TEST_F(SpirvModules, ReadSignedAndUnsignedIntegerImages) {
  workspace.writeFile("copy.cl", R"(
    __kernel void copy(read_only image2d_t from, write_only image2d_t to, __global uint *out) {
      const uint4 pixel = read_imageui(from, (int2)(0));
      write_imageui(to, (int2)(0), pixel);
      out[0] = pixel.x;
    })");
  const ProcessResult result =
      runShell("spirv copy -O0 -g && translate --spirv-max-version=1.1 copy.bc -o copy.spv;"
               "clsim run copy.spv --global 1 --arg out=0 --arg from=image:1x1:r-unsigned_int8:200 "
               "--arg to=image:1x1:r-unsigned_int8:0");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.out, HasSubstr("out: uint[1] = 200\n"));
}

TEST_F(SpirvModules, AreRejectedWithCauseWhenUnreadable) {
  runShell(
      "spirv racy -O0 && cp racy.bc bitcode.spv && head -c 402 racy.spv >odd.spv && head -c 400 racy.spv "
      ">cut.spv && cp racy.cl text.spv && cp racy.spv complete.spv && spirv racy -target spir");
  for (const auto& [command, status, message] :
       {std::tuple("clsim run bitcode.spv", 2, "it is LLVM bitcode"),
        {"clsim run text.spv", 2, "does not begin with the magic number"},
        {"clsim run odd.spv", 2, "'odd.spv' is damaged"},
        {"clsim run cut.spv", 2, "'cut.spv' is damaged"},
        {"clsim run racy.spv", 3, "32-bit addresses"},
        {"CLSIM_SPIRV_TRANSLATOR=nowhere clsim run complete.spv", 3, "install llvm-spirv-15"}}) {
    const ProcessResult result = runShell(command + std::string(" --global 1"));
    EXPECT_EQ(result.status, status) << command;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST_F(SpirvModules, AreIncompleteWhenTruncatedAtAnyOffset) {
  ASSERT_EQ(runShell("spirv racy -O0 -g").status, 0);
  std::string module = workspace.readFile("racy.spv");
  // A prefix that ends before the kernel's name is a complete module with no kernel.
  const std::size_t minSize = module.find("count");
  for (const char* order : {"little-endian", "big-endian"}) {
    EXPECT_TRUE(spirv::isComplete(module)) << order;
    EXPECT_TRUE(spirv::isComplete(module + std::string(8, '\0'))) << order;
    for (std::size_t size = minSize; size < module.size(); ++size)
      ASSERT_FALSE(spirv::isComplete(std::string_view(module).substr(0, size))) << order << ", " << size;
    for (auto word = module.begin(); word != module.end(); word += 4)
      std::reverse(word, word + 4);
  }
}

TEST_F(SpirvModules, AreRejectedByDiff) {
  CLSIM_NEEDS(kPocl);
  const ProcessResult result = runShell("spirv racy -O0 && clsim diff racy.spv --global 1");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("cannot run SPIR-V on another device"));
}

TEST_F(SpirvModules, AreLoadedByHostProgramUnderExec) {
  const ProcessResult result = runShell("cp fill.cl both.cl && cat racy.cl >>both.cl && spirv both -O2 -g && "
                                        "clsim exec -- " CLSIM_SPIRV_HOST " both.spv");
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_EQ(result.out, "specialized: 41\nfrom its binary: 41\n");
  EXPECT_THAT(result.err, AllOf(HasSubstr("*total += n;"), HasSubstr("[data-race]")));
  EXPECT_EQ(countOccurrences(result.err, "as it was optimized"), 1U) << result.err;

  const ProcessResult withoutTranslator =
      runShell("CLSIM_SPIRV_TRANSLATOR=nowhere clsim exec -- " CLSIM_SPIRV_HOST " both.spv");
  EXPECT_EQ(withoutTranslator.status, 3);
  EXPECT_THAT(withoutTranslator.err, HasSubstr("install llvm-spirv-15"));
}

} // namespace
} // namespace clsim

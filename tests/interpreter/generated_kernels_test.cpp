// Random well-defined kernels must produce identical results, and no finding, on every engine, schedule and
// device. CLSIM_FIRST_SEED and CLSIM_KERNELS select another batch.

#include "core/random.hpp"
#include "simulator/run.hpp"
#include "tests/interpreter/kernel_generator.hpp"
#include "tests/interpreter/pocl.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace clsim {
namespace {

using Words = std::vector<std::uint64_t>;

Words generateInputs(std::uint64_t seed) {
  Random random(seed);
  Words inputs(kGeneratedInputCount);
  for (std::uint64_t& input : inputs)
    input = random.drawBits();
  return inputs;
}

Words simulateKernel(const Program& program, std::uint64_t seed, const RunOptions& options) {
  const Words inputs = generateInputs(seed);
  Words outputs(kGeneratedItemCount);
  const auto out = Allocation::createUninitialized(std::span(outputs).size_bytes());
  const RunResult result =
      run({.program = program,
           .kernel = getGeneratedKernelName(seed),
           .range = {.global = {kGeneratedItemCount, 1, 1}, .local = {kGeneratedGroupSize, 1, 1}},
           .arguments = {BufferArgument{Allocation::createFromBytes(std::as_bytes(std::span(inputs)))},
                         BufferArgument{out}}},
          options);
  EXPECT_EQ(result.status, RunStatus::Completed);
  for (const Finding& finding : result.findings)
    ADD_FAILURE() << finding.message;
  out->exportTo(std::as_writable_bytes(std::span(outputs)), 0);
  return outputs;
}

/// Calls `check` with the text of each program of the batch, and the range of its kernels' seeds.
template <class Check>
void forEachProgram(std::uint64_t defaultCount, Check check) {
  constexpr std::uint64_t kKernelsPerProgram = 25;
  const std::uint64_t start = getEnvironmentNumber("CLSIM_FIRST_SEED", 0);
  const std::uint64_t end = start + getEnvironmentNumber("CLSIM_KERNELS", defaultCount);
  for (std::uint64_t firstSeed = start; firstSeed < end; firstSeed += kKernelsPerProgram) {
    const std::uint64_t endSeed = std::min(firstSeed + kKernelsPerProgram, end);
    std::string text;
    for (std::uint64_t seed = firstSeed; seed < endSeed; ++seed)
      text += generateKernel(seed);
    check(text, firstSeed, endSeed);
  }
}

TEST(GeneratedKernels, ResultsMatchAcrossEnginesAndSchedules) {
  forEachProgram(40, [](const std::string& text, std::uint64_t firstSeed, std::uint64_t endSeed) {
    const Program program = Program::compile({.fileName = "generated.cl", .text = text});
    for (std::uint64_t seed = firstSeed; seed < endSeed; ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      const Words expected = simulateKernel(program, seed, {.engine = Engine::Interpreter});
      EXPECT_EQ(simulateKernel(program, seed, {.engine = Engine::Jit}), expected);
      EXPECT_EQ(simulateKernel(program, seed, {.schedule = Schedule::Random, .seed = seed}), expected);
      EXPECT_EQ(simulateKernel(program, seed, {.warp = 2}), expected);
    }
  });
}

TEST(GeneratedKernels, ResultsMatchPocl) {
  CLSIM_NEEDS(kPocl);
  forEachProgram(20, [](const std::string& text, std::uint64_t firstSeed, std::uint64_t endSeed) {
    const Program program = Program::compile({.fileName = "generated.cl", .text = text});
    PoclProgram poclProgram(text);
    for (std::uint64_t seed = firstSeed; seed < endSeed; ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      Words inputs = generateInputs(seed);
      EXPECT_EQ(simulateKernel(program, seed, {.engine = Engine::Interpreter}),
                poclProgram.runKernel(getGeneratedKernelName(seed), inputs));
    }
  });
}

} // namespace
} // namespace clsim

// Tests the passes that structure and analyze loops and branches.

#include "pass_fixture.hpp"

namespace clsim {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

class StructureLoopsPass : public PassFixture {};

TEST_F(StructureLoopsPass, GivesEachNestedLoopOneEntryAndOneLatch) {
  parseKernel(R"(
    entry: br label %outer
    outer: br label %inner
    inner: br i1 %condition, label %inner, label %next
    next:  br i1 %condition, label %outer, label %exit
    exit:  ret void)",
              "i1 %condition");
  runPass(structureLoops);
  ASSERT_THAT(model.loops, SizeIs(2));
  EXPECT_EQ(model.loops[0].parent, kNoLoop);
  EXPECT_EQ(model.loops[1].parent, 0U);
  EXPECT_THAT(collectPerformedSites<op::LoopEntry>(), SizeIs(2));
  const auto latches = collectPerformedSites<op::LoopLatch>();
  ASSERT_THAT(latches, SizeIs(2));
  EXPECT_EQ(latches[0]->id, model.loops[1].latch);
  EXPECT_EQ(latches[1]->id, model.loops[0].latch);
}

TEST_F(StructureLoopsPass, TreatsIrreducibleCycleAsOneLoopWithTwoEntries) {
  parseKernel(R"(
    entry:  br i1 %condition, label %first, label %second
    first:  br label %second
    second: br i1 %condition, label %first, label %exit
    exit:   ret void)",
              "i1 %condition");
  runPass(structureLoops);
  EXPECT_THAT(model.loops, SizeIs(1));
  EXPECT_THAT(collectPerformedSites<op::LoopEntry>(), SizeIs(2));
  EXPECT_THAT(collectPerformedSites<op::LoopLatch>(), SizeIs(1));
}

TEST_F(StructureLoopsPass, KeepsAcyclicCode) {
  parseKernel(R"(
    entry: br i1 %condition, label %then, label %exit
    then:  br label %exit
    exit:  ret void)",
              "i1 %condition");
  expectPassHasNoEffect(structureLoops);
  EXPECT_THAT(model.loops, IsEmpty());
}

class FinalizeControlFlowPass : public PassFixture {
protected:
  /// Runs the pass on a kernel that branches on `condition`, which may be `%isZero`.
  void lowerBranch(std::string_view condition) {
    parseKernel(fmt::format(R"(
      entry: %isZero = icmp eq i32 %x, 0
             br i1 {}, label %then, label %exit
      then:  br label %exit
      exit:  ret void)",
                            condition),
                "i32 %x");
    runPass(structureLoops);
    runPass(finalizeControlFlow);
  }
};

TEST_F(FinalizeControlFlowPass, ChecksThatComputedConditionIsDefined) {
  lowerBranch("%isZero");
  EXPECT_THAT(collectPerformedSites<op::CheckDefined>(), SizeIs(1));
}

TEST_F(FinalizeControlFlowPass, SkipsConstantCondition) {
  lowerBranch("true");
  EXPECT_THAT(collectPerformedSites<op::CheckDefined>(), IsEmpty());
}

class AnalyzeSpinLoopsPass : public PassFixture {
protected:
  /// Returns `mayPoll` of a loop that loads `%value` from `@buffer[index]`, and exits when `exitValue` is 9.
  /// Either argument may be the induction variable `%i`.
  bool mayLoopPoll(std::string_view index, std::string_view exitValue) {
    parseKernel(fmt::format(R"(
      entry: br label %loop
      loop:  %i = phi i32 [0, %entry], [%next, %loop]
             %address = getelementptr i32, ptr addrspace(3) @buffer, i32 {}
             %value = load i32, ptr addrspace(3) %address
             %next = add i32 %i, 1
             %isDone = icmp eq i32 {}, 9
             br i1 %isDone, label %exit, label %loop
      exit:  ret void)",
                            index, exitValue));
    for (const auto pass : {structureLoops, lowerMemory, finalizeControlFlow})
      runPass(pass);
    EXPECT_TRUE(model.loops.at(0).mayPoll);
    runPass(analyzeSpinLoops);
    return model.loops.at(0).mayPoll;
  }
};

TEST_F(AnalyzeSpinLoopsPass, KeepsLoopThatWaitsOnOneAddress) {
  EXPECT_TRUE(mayLoopPoll("0", "%value"));
}

TEST_F(AnalyzeSpinLoopsPass, ClearsLoopThatExitsOnInductionVariable) {
  EXPECT_FALSE(mayLoopPoll("0", "%i"));
}

TEST_F(AnalyzeSpinLoopsPass, ClearsLoopWithStridedLoad) {
  EXPECT_FALSE(mayLoopPoll("%i", "%value"));
}

} // namespace
} // namespace clsim

// Tests the passes that instrument a kernel for definedness, statistics, coverage and the debugger.

#include "core/symbols.hpp"
#include "pass_fixture.hpp"

namespace clsim {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;

class TrackDefinednessPass : public PassFixture {
protected:
  /// Returns the guards that remain in the optimized variant of a kernel that branches on `x & mask`, where
  /// only the low byte of `x` is initialized.
  std::vector<const op::GuardDefined*> collectGuards(unsigned mask) {
    parseKernel(fmt::format(R"(
      entry: %x = alloca i32
             store i8 1, ptr %x
             %value = load i32, ptr %x
             %masked = and i32 %value, {}
             %isZero = icmp eq i32 %masked, 0
             br i1 %isZero, label %then, label %exit
      then:  br label %exit
      exit:  ret void)",
                            mask));
    for (const auto pass : {structureLoops, promotePrivates, finalizeControlFlow})
      runPass(pass);
    trackDefinedness(*lowering.function, model, CodeVariant::AssumeDefined);
    expectValidIr();
    EXPECT_THAT(collectPerformedSites<op::FirstLoad>(), IsEmpty());
    optimizeVariant(*lowering.function, model, CodeVariant::AssumeDefined);
    return collectPerformedSites<op::GuardDefined>();
  }
};

TEST_F(TrackDefinednessPass, GuardsBranchOnUninitializedBits) {
  EXPECT_THAT(collectGuards(0xFF00), SizeIs(1));
}

TEST_F(TrackDefinednessPass, IgnoresUninitializedBitsThatAreMaskedOut) {
  EXPECT_THAT(collectGuards(0x00FE), IsEmpty());
}

TEST_F(TrackDefinednessPass, IgnoresUninitializedBitsWhenInitializedBitDeterminesEquality) {
  EXPECT_THAT(collectGuards(0xFF01), IsEmpty());
}

/// Parses a kernel with a variable, three arithmetic operations on line 2, and a conditional branch.
class InstrumentationPasses : public PassFixture {
protected:
  void SetUp() override {
    parseKernel(R"(
      entry: %x = alloca i32
             #dbg_declare(ptr %x, !11, !DIExpression(), !10)
             %index = call i64 (i32, ...) @clsim.input(i32 0)
             %sum = add <2 x i32> zeroinitializer, zeroinitializer, !dbg !10
             %isZero = icmp eq i64 %index, 0, !dbg !10
             br i1 %isZero, label %then, label %exit
      then:  %address = getelementptr i32, ptr addrspace(3) @buffer, i64 %index
             store i32 7, ptr addrspace(3) %address
             store i32 8, ptr addrspace(3) @buffer
             br label %exit
      exit:  ret void)");
    runPass(structureLoops);
  }

  [[nodiscard]] std::vector<ProbeKind> collectProbeKinds() const {
    std::vector<ProbeKind> kinds;
    for (const op::Probe* site : collectPerformedSites<op::Probe>())
      kinds.push_back(site->kind);
    return kinds;
  }
};

TEST_F(InstrumentationPasses, HaveNoEffectWithoutInstrumentation) {
  for (const auto pass : {countOperations, addControlFlowProbes, addTracePoints})
    expectPassHasNoEffect(pass);
  runPass(lowerMemory);
  expectPassHasNoEffect(addIndexProbes);
}

TEST_F(InstrumentationPasses, CountBranchAndEachLaneOfOperation) {
  lowering.instrumentation = Instrumentation::Counting;
  runPass(countOperations);
  const auto counters = collectPerformedSites<op::Count>();
  ASSERT_THAT(counters, ElementsAre(Field(&op::Count::kind, CountKind::Branch),
                                    Field(&op::Count::kind, CountKind::Operations)));
  EXPECT_THAT(printKernel(),
              testing::HasSubstr(fmt::format("@clsim.perform.0(i32 {}, i64 3)", counters[1]->id)));
}

TEST_F(InstrumentationPasses, ProbeBlocksAndBranchesForCoverage) {
  lowering.instrumentation = Instrumentation::Coverage;
  runPass(addControlFlowProbes);
  EXPECT_THAT(collectProbeKinds(),
              ElementsAre(ProbeKind::Block, ProbeKind::Branch, ProbeKind::Block, ProbeKind::Block));
}

TEST_F(InstrumentationPasses, AlsoProbeComparisonsForInputSearch) {
  lowering.instrumentation = Instrumentation::Probing;
  runPass(addControlFlowProbes);
  EXPECT_THAT(collectProbeKinds(), ElementsAre(ProbeKind::Block, ProbeKind::Comparison, ProbeKind::Branch,
                                               ProbeKind::Block, ProbeKind::Block));
}

TEST_F(InstrumentationPasses, ProbeOnlyAccessesWithVariableIndex) {
  lowering.instrumentation = Instrumentation::Probing;
  runPass(lowerMemory);
  runPass(addIndexProbes);
  ASSERT_THAT(collectProbeKinds(), ElementsAre(ProbeKind::Index));
  EXPECT_EQ(collectPerformedSites<op::Probe>()[0]->access, collectPerformedSites<op::Store>().at(0));
}

TEST_F(InstrumentationPasses, TraceVariablesLinesAndAccesses) {
  lowering.instrumentation = Instrumentation::Tracing;
  runPass(markStatements);
  runPass(addTracePoints);
  EXPECT_THAT(model.symbols->variables, ElementsAre(Field(&Symbols::Variable::name, "x")));
  EXPECT_THAT(collectPerformedSites<op::Trace>(), ElementsAre(Field(&op::Trace::kind, TraceKind::Line),
                                                              Field(&op::Trace::kind, TraceKind::Access),
                                                              Field(&op::Trace::kind, TraceKind::Access)));
}

} // namespace
} // namespace clsim

// Tests the passes that remove calls and arguments, and that reject what clsim cannot simulate.

#include "clsim/error.hpp"
#include "pass_fixture.hpp"

namespace clsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class InlineCallsPass : public PassFixture {};

TEST_F(InlineCallsPass, InlinesNestedCalls) {
  parseKernel("call void @outer(i32 7)  ret void", "", R"(
    define void @outer(i32 %x) { call void @inner(i32 %x)  ret void }
    define void @inner(i32 %x) { call void (...) @use(i32 %x)  ret void })");
  runPass(inlineCalls);
  EXPECT_THAT(printKernel(),
              AllOf(HasSubstr("@use(i32 7)"), Not(HasSubstr("@outer")), Not(HasSubstr("@inner"))));
}

TEST_F(InlineCallsPass, KeepsBuiltinCalls) {
  parseKernel("call void @_Z7barrierj(i32 1)  ret void", "", "declare void @_Z7barrierj(i32)");
  expectPassHasNoEffect(inlineCalls);
}

class RejectUnsupportedTypesPass : public PassFixture {};

TEST_F(RejectUnsupportedTypesPass, RejectsIntegerWidthAtItsSourceLocation) {
  parseKernel("%sum = add i5 %x, 1, !dbg !10  ret void", "i5 %x");
  EXPECT_THAT([&] { runPass(rejectUnsupportedTypes); },
              ThrowsMessage<Unsupported>(AllOf(HasSubstr("kernel.cl:2:3:"), HasSubstr("'_BitInt'"))));
}

TEST_F(RejectUnsupportedTypesPass, AcceptsOpenClTypes) {
  parseKernel("call void (...) @use(i1 true, i8 1, <2 x i16> zeroinitializer, i64 1, half 1.0, double 1.0)  "
              "ret void");
  expectPassHasNoEffect(rejectUnsupportedTypes);
}

class BindArgumentsPass : public PassFixture {};

TEST_F(BindArgumentsPass, ReadsOneInputPerLaneAndAddsObjectsOnlyForPointers) {
  parseKernel("call void (...) @use(<2 x i32> %vector, ptr addrspace(1) %data)  ret void",
              "<2 x i32> %vector, ptr addrspace(1) %data");
  model.signature.parameters = {
      {.name = "vector"}, {.name = "data", .kind = Parameter::Kind::Pointer, .space = AddressSpace::Global}};
  runPass(bindArguments);
  EXPECT_TRUE(lowering.function->arg_empty());
  std::vector<std::uint64_t> inputIndices;
  for (const llvm::CallInst* call : collectInstructions<llvm::CallInst>(*lowering.function))
    if (classifyCall(*call) == CheckedCallKind::Input)
      inputIndices.push_back(getSelector(*call));
  EXPECT_THAT(inputIndices, ElementsAre(input::kArguments, input::kArguments + 1, input::kArguments + 2));
  ASSERT_THAT(model.parameterObjects, ElementsAre(0, 1));
  EXPECT_EQ(model.objects[1].name, "data");
}

TEST_F(BindArgumentsPass, RejectsPipeParameter) {
  parseKernel("ret void", R"(target("spirv.Pipe", 0) %pipe)");
  model.signature.parameters = {{.name = "pipe"}};
  EXPECT_THAT([&] { runPass(bindArguments); }, ThrowsMessage<Unsupported>(HasSubstr("pipes")));
}

class LowerBuiltinsPass : public PassFixture {};

TEST_F(LowerBuiltinsPass, ReplacesBarrierCallWithOperation) {
  parseKernel("call void @_Z7barrierj(i32 1)  ret void", "", "declare void @_Z7barrierj(i32)");
  runPass(lowerBuiltins);
  EXPECT_THAT(printKernel(), Not(HasSubstr("@_Z7barrierj")));
  const auto barriers = collectPerformedSites<op::Barrier>();
  ASSERT_EQ(barriers.size(), 1U);
  EXPECT_EQ(barriers[0]->name, "barrier");
  EXPECT_EQ(barriers[0]->syncScope, SyncScope::WorkGroup);
}

TEST_F(LowerBuiltinsPass, TakesSignednessFromMangledName) {
  parseKernel(R"(
    %signed = call i32 @_Z3maxii(i32 %x, i32 1)
    %unsigned = call i32 @_Z3maxjj(i32 %x, i32 2)
    ret void)",
              "i32 %x", "declare i32 @_Z3maxii(i32, i32)  declare i32 @_Z3maxjj(i32, i32)");
  runPass(lowerBuiltins);
  EXPECT_THAT(printKernel(),
              AllOf(HasSubstr("@llvm.smax.i32(i32 %x, i32 1)"), HasSubstr("@llvm.umax.i32(i32 %x, i32 2)")));
}

TEST_F(LowerBuiltinsPass, RejectsUnknownBuiltin) {
  parseKernel("call void @_Z7unknownj(i32 1)  ret void", "", "declare void @_Z7unknownj(i32)");
  EXPECT_THAT([&] { runPass(lowerBuiltins); },
              ThrowsMessage<Unsupported>(HasSubstr("the built-in 'unknown'")));
}

} // namespace
} // namespace clsim

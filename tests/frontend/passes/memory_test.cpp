// Tests the passes that rewrite variables and memory accesses.

#include "clsim/error.hpp"
#include "core/pointer.hpp"
#include "pass_fixture.hpp"

namespace clsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class NarrowComponentAccessesPass : public PassFixture {};

TEST_F(NarrowComponentAccessesPass, LoadsOnlyExtractedLane) {
  parseKernel(R"(
    %vector = load <4 x float>, ptr %address, align 16
    %lane = extractelement <4 x float> %vector, i32 2
    ret void)",
              "ptr %address");
  runPass(narrowComponentAccesses);
  EXPECT_THAT(printKernel(), AllOf(HasSubstr("%1 = getelementptr float, ptr %address, i32 2"),
                                   HasSubstr("load float, ptr %1, align 8"), Not(HasSubstr("<4 x float>"))));
}

TEST_F(NarrowComponentAccessesPass, StoresOnlyInsertedLane) {
  parseKernel(R"(
    %vector = load <4 x float>, ptr %address, align 16
    %updated = insertelement <4 x float> %vector, float %x, i32 1
    store <4 x float> %updated, ptr %address, align 16
    ret void)",
              "ptr %address, float %x");
  runPass(narrowComponentAccesses);
  EXPECT_THAT(printKernel(), AllOf(HasSubstr("%1 = getelementptr float, ptr %address, i32 1"),
                                   HasSubstr("store float %x, ptr %1, align 4"), Not(HasSubstr("load"))));
}

TEST_F(NarrowComponentAccessesPass, KeepsLoadWhenResultIsStoredElsewhere) {
  parseKernel(R"(
    %vector = load <4 x float>, ptr %source
    %updated = insertelement <4 x float> %vector, float 0.0, i32 1
    store <4 x float> %updated, ptr %destination
    ret void)",
              "ptr %source, ptr %destination");
  expectPassHasNoEffect(narrowComponentAccesses);
}

class MarkStatementsPass : public PassFixture {};

TEST_F(MarkStatementsPass, AddsLifetimeMarkerAtVariableDeclaration) {
  parseKernel("%x = alloca i32  #dbg_declare(ptr %x, !11, !DIExpression(), !10)  ret void");
  runPass(markStatements);
  EXPECT_THAT(printKernel(), HasSubstr("@llvm.lifetime.start"));
  ASSERT_EQ(lowering.privateVariables.size(), 1U);
  EXPECT_EQ(lowering.privateVariables.begin()->second.lifetimeMarkers.size(), 1U);
}

TEST_F(MarkStatementsPass, AddsNoLifetimeMarkerForParameter) {
  parseKernel("%x = alloca i32  #dbg_declare(ptr %x, !12, !DIExpression(), !10)  ret void");
  runPass(markStatements);
  EXPECT_THAT(printKernel(), Not(HasSubstr("@llvm.lifetime.start")));
  EXPECT_EQ(lowering.privateVariables.size(), 1U);
}

class ExpandSmallCopiesPass : public PassFixture {
protected:
  void parseCopy(unsigned byteCount) {
    parseKernel(fmt::format(R"(
      call void @llvm.memcpy.p0.p0.i64(ptr align 4 %destination, ptr align 4 %source, i64 {}, i1 false)
      ret void)",
                            byteCount),
                "ptr %destination, ptr %source", "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
  }
};

TEST_F(ExpandSmallCopiesPass, ReplacesCopyOf64LanesWithLoadAndStore) {
  parseCopy(256);
  runPass(expandSmallCopies);
  EXPECT_THAT(printKernel(),
              AllOf(HasSubstr("%1 = load <64 x i32>, ptr %source"),
                    HasSubstr("store <64 x i32> %1, ptr %destination"), Not(HasSubstr("memcpy"))));
}

TEST_F(ExpandSmallCopiesPass, KeepsCopyOf65Lanes) {
  parseCopy(260);
  expectPassHasNoEffect(expandSmallCopies);
}

class PromotePrivatesPass : public PassFixture {
protected:
  /// Parses a kernel that stores 7 to element 1 of a two-element array, and then loads element `loadIndex`.
  void parseArrayAccess(unsigned loadIndex) {
    parseKernel(fmt::format(R"(
      %array = alloca [2 x i32]
      %storeAddress = getelementptr i32, ptr %array, i64 1
      store i32 7, ptr %storeAddress
      %loadAddress = getelementptr i32, ptr %array, i64 {}
      %value = load i32, ptr %loadAddress
      call void (...) @use(i32 %value)
      ret void)",
                            loadIndex));
  }
};

TEST_F(PromotePrivatesPass, ForwardsStoredValueToLoad) {
  parseArrayAccess(1);
  runPass(promotePrivates);
  EXPECT_THAT(printKernel(), AllOf(HasSubstr("@use(i32 7)"), Not(HasSubstr("alloca"))));
  EXPECT_THAT(collectPerformedSites<op::FirstLoad>(), IsEmpty());
}

TEST_F(PromotePrivatesPass, MarksLoadOfUninitializedElement) {
  parseArrayAccess(0);
  runPass(promotePrivates);
  EXPECT_THAT(printKernel(),
              AllOf(Not(HasSubstr("alloca")), Not(HasSubstr("undef")), Not(HasSubstr("poison"))));
  EXPECT_THAT(collectPerformedSites<op::FirstLoad>(), SizeIs(1));
}

TEST_F(PromotePrivatesPass, KeepsVariableWithOutOfBoundsAccess) {
  parseArrayAccess(2);
  expectPassHasNoEffect(promotePrivates);
}

class LowerMemoryPass : public PassFixture {};

TEST_F(LowerMemoryPass, PassesBaseAndDisplacementSeparately) {
  parseKernel(R"(
    %address = getelementptr i32, ptr addrspace(3) @buffer, i64 1000
    %value = load i32, ptr addrspace(3) %address
    ret void)");
  runPass(lowerMemory);
  EXPECT_THAT(printKernel(),
              AllOf(HasSubstr(fmt::format("i64 {}, i64 4000)", makePointer(1))), Not(HasSubstr("ptr"))));
  const auto loads = collectPerformedSites<op::Load>();
  ASSERT_THAT(loads, SizeIs(1));
  EXPECT_EQ(loads[0]->object, 1);
  EXPECT_EQ(loads[0]->space, AddressSpace::Local);
  EXPECT_EQ(model.objects.at(1).size, 64U);
}

TEST_F(LowerMemoryPass, LeavesObjectUnknownForPointerFromInteger) {
  parseKernel(R"(
    %input = call i64 (i32, ...) @clsim.input(i32 0)
    %address = inttoptr i64 %input to ptr addrspace(1)
    store i32 7, ptr addrspace(1) %address
    ret void)");
  runPass(lowerMemory);
  const auto stores = collectPerformedSites<op::Store>();
  ASSERT_THAT(stores, SizeIs(1));
  EXPECT_EQ(stores[0]->object, 0);
  EXPECT_EQ(stores[0]->space, AddressSpace::Global);
}

TEST_F(LowerMemoryPass, RejectsAtomicLoadInstruction) {
  parseKernel("%value = load atomic i32, ptr addrspace(3) @buffer seq_cst, align 4  ret void");
  EXPECT_THAT([&] { runPass(lowerMemory); },
              testing::ThrowsMessage<Unsupported>(HasSubstr("atomic built-ins")));
}

} // namespace
} // namespace clsim

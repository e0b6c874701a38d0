// Tests the passes that check, legalize and simplify computations.

#include "pass_fixture.hpp"

namespace clsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class CheckArithmeticPass : public PassFixture {};

TEST_F(CheckArithmeticPass, ChecksSignedAdditionDivisionAndConversion) {
  parseKernel(R"(
    %sum = add nsw i32 %x, 1
    %quotient = udiv i32 1, %x
    %integer = fptosi float %y to i8
    ret void)",
              "i32 %x, float %y");
  runPass(checkArithmetic);
  const auto checks = collectPerformedSites<op::CheckArithmetic>();
  ASSERT_THAT(checks, SizeIs(3));
  EXPECT_EQ(checks[0]->check, ArithmeticCheck::Add);
  EXPECT_EQ(checks[0]->type, Scalar::Int);
  EXPECT_EQ(checks[1]->check, ArithmeticCheck::Divide);
  EXPECT_EQ(checks[1]->type, Scalar::UInt);
  EXPECT_EQ(checks[2]->check, ArithmeticCheck::FloatToInteger);
  EXPECT_EQ(checks[2]->target, Scalar::Char);
}

TEST_F(CheckArithmeticPass, SkipsWrappingAdditionAndSafeConstantDivisor) {
  parseKernel("%sum = add i32 %x, 1  %quotient = sdiv i32 %x, 2  ret void", "i32 %x");
  expectPassHasNoEffect(checkArithmetic);
}

class LegalizeArithmeticPass : public PassFixture {};

TEST_F(LegalizeArithmeticPass, DefinesDivisionByZeroAndSignedOverflow) {
  parseKernel(R"(
    %quotient = sdiv i32 7, 0
    %remainder = urem i32 7, 0
    %overflow = sdiv i8 -128, -1
    call void (...) @use(i32 %quotient, i32 %remainder, i8 %overflow)
    ret void)");
  runPass(legalizeArithmetic);
  EXPECT_THAT(printKernel(), HasSubstr("@use(i32 -1, i32 7, i8 -128)"));
}

TEST_F(LegalizeArithmeticPass, CanonicalizesComputedFloatBeforeBitCast) {
  parseKernel("%sum = fadd float %x, 1.0  %bits = bitcast float %sum to i32  ret void", "float %x");
  runPass(legalizeArithmetic);
  EXPECT_THAT(printKernel(),
              AllOf(HasSubstr("@clsim.canonical.f32(float %sum)"), Not(HasSubstr("bitcast float %sum"))));
}

TEST_F(LegalizeArithmeticPass, PreservesNaNPayloadOfFloatThatIsNotComputed) {
  parseKernel("%negated = fneg float %x  %bits = bitcast float %negated to i32  ret void", "float %x");
  expectPassHasNoEffect(legalizeArithmetic);
}

class ExpandConstantsPass : public PassFixture {};

TEST_F(ExpandConstantsPass, ReplacesConstantExpressionWithInstructions) {
  parseKernel(
      "call void (...) @use(i64 add (i64 ptrtoint (ptr addrspace(3) @buffer to i64), i64 4))  ret void");
  runPass(expandConstants);
  EXPECT_THAT(printKernel(), AllOf(HasSubstr("= ptrtoint ptr addrspace(3) @buffer to i64"),
                                   HasSubstr("= add i64 %"), HasSubstr("@use(i64 %")));
}

TEST_F(ExpandConstantsPass, KeepsLiteralConstants) {
  parseKernel("call void (...) @use(i64 4, <2 x i32> <i32 1, i32 undef>)  ret void");
  expectPassHasNoEffect(expandConstants);
}

class ScalarizeVectorsPass : public PassFixture {};

TEST_F(ScalarizeVectorsPass, SplitsVectorAddition) {
  parseKernel(R"(
    %vector = insertelement <2 x i32> zeroinitializer, i32 %x, i32 1
    %sum = add <2 x i32> %vector, <i32 3, i32 4>
    %lane = extractelement <2 x i32> %sum, i32 1
    call void (...) @use(i32 %lane)
    ret void)",
              "i32 %x");
  runPass(scalarizeVectors);
  EXPECT_THAT(printKernel(), AllOf(HasSubstr("add i32 %x, 4"), Not(HasSubstr("<2 x i32>"))));
}

TEST_F(ScalarizeVectorsPass, LowersBitCastInLittleEndianOrder) {
  parseKernel("%word = bitcast <2 x i8> <i8 1, i8 2> to i16  call void (...) @use(i16 %word)  ret void");
  runPass(scalarizeVectors);
  EXPECT_THAT(printKernel(), HasSubstr("@use(i16 513)"));
}

TEST_F(ScalarizeVectorsPass, KeepsScalarCode) {
  parseKernel("%bits = bitcast float %x to i32  call void (...) @use(i32 %bits)  ret void", "float %x");
  expectPassHasNoEffect(scalarizeVectors);
}

class OptimizeVariantPass : public PassFixture {
protected:
  /// Returns the overflow checks of `x * x` that remain, where `x` is an int with `bitWidth` significant
  /// bits.
  std::vector<const op::CheckArithmetic*> optimizeCheckedSquare(unsigned bitWidth) {
    parseKernel(fmt::format(R"(
      %input = call i64 (i32, ...) @clsim.input(i32 0)
      %word = trunc i64 %input to i32
      %x = ashr i32 %word, {}
      %square = mul nsw i32 %x, %x
      call void (...) @use(i32 %square)
      ret void)",
                            32 - bitWidth));
    runPass(checkArithmetic);
    EXPECT_THAT(collectPerformedSites<op::CheckArithmetic>(), SizeIs(1));
    optimizeVariant(*lowering.function, model, CodeVariant::AssumeDefined);
    expectValidIr();
    return collectPerformedSites<op::CheckArithmetic>();
  }
};

TEST_F(OptimizeVariantPass, RemovesOverflowCheckThatCannotFail) {
  EXPECT_THAT(optimizeCheckedSquare(16), IsEmpty());
}

TEST_F(OptimizeVariantPass, KeepsOverflowCheckThatCanFail) {
  EXPECT_THAT(optimizeCheckedSquare(17), SizeIs(1));
}

} // namespace
} // namespace clsim

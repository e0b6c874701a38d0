// Tests `printf` formatting of scalars, vectors and invalid conversions.

#include "builtins/printf_format.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace clsim {
namespace {

constexpr ArgumentShape kInt{Scalar::Int};
constexpr ArgumentShape kLong{Scalar::Long};
constexpr ArgumentShape kDouble{Scalar::Double};
constexpr ArgumentShape kPointer{Scalar::ULong, 1, true};

/// Returns the output, followed by "!" if printf would fail.
std::string formatOutput(std::string_view format, const std::vector<ArgumentShape>& shapes = {},
                         const std::vector<Word>& lanes = {}) {
  std::string output;
  const bool isValid = formatPrintf(output, format, {shapes, lanes, [](Word) { return "50%d"; }});
  return isValid ? output : output + "!";
}

TEST(PrintfFormat, MatchesCForScalars) {
  EXPECT_EQ(formatOutput("100%% [%5d|%-4x|%+.3i]", {kInt, kInt, kInt}, {toWord(-7), 255, 4}),
            "100% [   -7|ff  |+004]");
  EXPECT_EQ(formatOutput("%hhd %hu %lu", {kInt, kInt, kLong}, {0x1FF, 0x10002, ~Word{0}}),
            "-1 2 18446744073709551615");
  EXPECT_EQ(formatOutput("%.2f %e %g %a", {kDouble, kDouble, kDouble, kDouble},
                         {toWord(2.675), toWord(-0.0), toWord(HUGE_VAL), toWord(0.75)}),
            "2.67 -0.000000e+00 inf 0x1.8p-1");
  EXPECT_EQ(formatOutput("%c%.3s|%6s|%p", {kInt, kPointer, kPointer, kPointer}, {'x', 1, 1, 0x20}),
            "x50%|  50%d|0x20");
}

TEST(PrintfFormat, SeparatesLanesWithCommas) {
  EXPECT_EQ(formatOutput("%v2hld", {{Scalar::Int, 2}}, {1, toWord(-2)}), "1,-2");
  EXPECT_EQ(formatOutput("%#v3hhx", {{Scalar::Char, 3}}, {0xFA, 0xFB, 0}), "0xfa,0xfb,0");
  EXPECT_EQ(formatOutput("%4.1v2hlf %v2hg", {{Scalar::Float, 2}, {Scalar::Half, 2}},
                         {toWord(1.0F), toWord(2.5F), 0x3C00, 0xC000}),
            " 1.0, 2.5 1,-2");
}

TEST(PrintfFormat, AcceptsSizeArgumentForIntConversion) {
  EXPECT_EQ(formatOutput("%d %zu %lld", {kLong, kLong, kLong}, {7, 8, 9}), "7 8 9");
  EXPECT_EQ(formatOutput("%zx %td", {kLong, kLong}, {Word{1} << 40U, -(Word{1} << 40U)}),
            "10000000000 -1099511627776");
}

TEST(PrintfFormat, CopiesInvalidConversionVerbatimAndContinues) {
  EXPECT_EQ(formatOutput("%f then %d", {kInt, kInt}, {1, 2}), "%f then 2!");
  EXPECT_EQ(formatOutput("%d %d", {kInt}, {1}), "1 %d!");
  EXPECT_EQ(formatOutput("%n %s", {kPointer, kInt}, {1, 2}), "%n %s!");
  EXPECT_EQ(formatOutput("%v4hld", {{Scalar::Int, 2}}, {1, 2}), "%v4hld!");
  EXPECT_EQ(formatOutput("%99999999999d", {kInt}, {1}), "%99999999999d!");
  EXPECT_EQ(formatOutput("trailing %"), "trailing %!");
}

} // namespace
} // namespace clsim

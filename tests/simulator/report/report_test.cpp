// Tests the text, JSON, SARIF and JUnit renderers.

#include "simulator/report/json.hpp"
#include "simulator/report/sarif.hpp"
#include "simulator/report/test_report.hpp"
#include "simulator/report/text.hpp"
#include "tests/support/launches.hpp"

#include <limits>
#include <numeric>

namespace clsim {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

template <class T>
BufferView makeBuffer(TypeRef type, const std::vector<T>& numbers) {
  const auto bytes = std::as_bytes(std::span(numbers));
  return BufferView::fromBytes("c", std::move(type), {bytes.begin(), bytes.end()});
}

/// Renders a finding that underlines `token` in `line`, the only line of k.cl.
std::string renderUnderlined(const std::string& line, const std::string& token) {
  const SourceRange range{"k.cl", 1, static_cast<std::uint32_t>(line.find(token) + 1),
                          static_cast<std::uint32_t>(token.size())};
  return renderFinding({.message = "m", .locations = {range}}, {{"k.cl", line}});
}

const SourceFiles kSources = {{"k.cl", "local float sums[17];\r\n/* é */ left[i] = sums[i];\r\n"}};
const SourceRange kDeclaration{"k.cl", 1, 13, 4};
const SourceRange kStore{"k.cl", 2, 10, 7};
const SourceRange kLoad{"k.cl", 2, 20, 7};

Finding makeExampleFinding() {
  return {.kind = FindingKind::Uninitialized,
          .count = 5,
          .message = "'sums[i]' is read",
          .locations = {kLoad, kStore},
          .labels = {{kLoad, "it ends up in 'left'"}, {kStore, ""}},
          .notes = {{.text = "each group has a copy", .source = Label{kDeclaration}},
                    {Note::Kind::Help, "write it first"}},
          .participants = {
              {.globalId = {2, 0, 0}, .action = "read", .stack = {{"peek", kLoad}, {"k", {"k.cl", 9, 3}}}}}};
}

TEST(Text, RendersFindingAsCompilerDiagnostic) {
  EXPECT_EQ(renderText({.findings = {makeExampleFinding()}, .sources = kSources}),
            R"(k.cl:2:20: error: 'sums[i]' is read [uninitialized]
    2 | /* é */ left[i] = sums[i];
      |         ~~~~~~~   ^~~~~~~ it ends up in 'left'
k.cl:1:13: note: each group has a copy
    1 | local float sums[17];
      |             ^~~~
note: the read by work-item 2 is in 'peek', called from 'k' at k.cl:9:3
help: write it first

1 error (5 occurrences)
)");
}

TEST(Text, AlignsCaretAfterTabsWideCharactersAndLatin1) {
  EXPECT_THAT(renderUnderlined("\ta\tb[0]", "b[0]"), EndsWith("|     a   b[0]\n      |         ^~~~\n"));
  EXPECT_THAT(renderUnderlined("/*漢字*/ b", "b"), EndsWith("| /*漢字*/ b\n      |          ^\n"));
  EXPECT_THAT(renderUnderlined("/*\xE9*/ b", "b"), EndsWith("| /*<E9>*/ b\n      |          ^\n"));
}

TEST(Text, TruncatesLongLineAroundCaret) {
  const std::string text = renderUnderlined(std::string(5000, 'a') + "HERE" + std::string(5000, 'b'), "HERE");
  EXPECT_LT(text.size(), 400U);
  const std::size_t line = text.find("    1 |");
  const std::size_t underlineStart = text.find("      |");
  EXPECT_EQ(text.find("HERE") - line, text.find("^~~~") - underlineStart);
}

TEST(Text, EscapesControlCharactersInUserText) {
  EXPECT_EQ(escapeControlCharacters("a\x1B[2Jb\r\n\xC2\x9B\xE2\x80\xAE é\t\r"),
            "a<U+001B>[2Jb\n<U+009B><U+202E> é\t<U+000D>");
  EXPECT_THAT(renderLaunch({.result = {.printfOutput = "\x1B]0;title\a"}}), Not(HasSubstr("\x1B")));
}

TEST(Text, UsesColorOnlyWhenEnabled) {
  EXPECT_THAT(renderFinding(makeExampleFinding(), kSources, {.useColor = true}),
              HasSubstr("\x1B[1;31merror:\x1B[0m"));
  EXPECT_THAT(renderFinding(makeExampleFinding(), kSources), Not(HasSubstr("\x1B")));
}

TEST(Text, RendersBufferElementsWithoutPadding) {
  BufferView points =
      makeBuffer<float>(makeVectorType(Scalar::Float, 3), {1, 0.1F, 123456792, 99, 4, 5, 6, 99});
  points.anyPoison = [](std::uint64_t offset, std::uint64_t) { return offset == 20; };
  EXPECT_EQ(renderBuffer(points), "c: float3[2] = {1, 0.1, 123456792}, {4, ?, 6}\n");
  EXPECT_EQ(points.getComponentName(4), "c[1].y");
}

TEST(Text, TruncatesMiddleOfLongBuffer) {
  std::vector<int> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const BufferView buffer = makeBuffer(makeScalarType(Scalar::Int), numbers);
  EXPECT_THAT(renderBuffer(buffer), HasSubstr("63\n  ... 920 more; --print c shows them\n  [984]  984"));
  EXPECT_THAT(renderBuffer(buffer, false), HasSubstr("[496]  496  497"));
}

TEST(Json, WritesExactNumbersAndNonFiniteValuesAsStrings) {
  using Limits = std::numeric_limits<float>;
  BufferView buffer = makeBuffer<float>(makeScalarType(Scalar::Float),
                                        {0, 3, 7, Limits::quiet_NaN(), -Limits::infinity(), 0.1F, -0.0F});
  buffer.anyPoison = [](std::uint64_t offset, std::uint64_t) { return offset == 8; };
  EXPECT_THAT(renderJson(LaunchReport{.buffers = {buffer}}),
              HasSubstr(R"("c":{"type":"float","values":[0,3,null,"nan","-inf",0.10000000149011612,-0.0]})"));
  EXPECT_THAT(
      renderJson(LaunchReport{.buffers = {makeBuffer<Word>(makeScalarType(Scalar::ULong), {~Word{0}})}}),
      HasSubstr("[18446744073709551615]"));
}

TEST(Json, KeysMatchReleasedSchema) {
  const LaunchReport report{.kernel = "k",
                            .result = {.findings = {makeExampleFinding()}, .printfOutput = "\"\xFF\n"},
                            .defaults = {"2", {"c=range:4"}, {"c"}}};
  EXPECT_TRUE(matchesSnapshot(renderJson(report), "tests/simulator/report/schema-1.json"));
}

TEST(Sarif, CountsColumnsInCharactersAndListsRelatedLocations) {
  const std::string log = renderSarif({.findings = {makeExampleFinding()}, .sources = kSources});
  EXPECT_THAT(log, HasSubstr(R"("ruleId":"uninitialized","ruleIndex":4,"level":"error")"));
  EXPECT_THAT(log, HasSubstr(R"({"startLine":2,"startColumn":19,"endColumn":26}}}],"relatedLocations":[)"));
  EXPECT_THAT(
      log,
      HasSubstr(R"("startColumn":13,"endColumn":17}},"id":1,"message":{"text":"each group has a copy"})"));
  EXPECT_THAT(log, HasSubstr(R"("startColumn":9,"endColumn":16}},"id":2)"));
  EXPECT_THAT(renderSarif({.findings = {Finding{.locations = {{"/my kernels/a#.cl", 1}}}}}),
              HasSubstr("file:///my%20kernels/a%23.cl"));
}

TEST(JUnit, EscapesNamesAndDetails) {
  const std::vector<TestVerdict> verdicts = {
      {"a.toml", 1, "a: <b> & \"c\""},
      {"b.toml", 7, "b: \x01", false, {.failure = "\x1B[1mx < y\x1B[0m\nmore\n"}}};
  const std::string xml = renderJUnit(verdicts);
  EXPECT_THAT(xml, HasSubstr(R"(<testsuites name="clsim" tests="2" failures="1" errors="0">)"));
  EXPECT_THAT(xml, HasSubstr(R"(name="a: &lt;b&gt; &amp; &quot;c&quot;")"));
  EXPECT_THAT(xml, HasSubstr("<failure message=\"x &lt; y\">x &lt; y\nmore\nin b.toml:"));
  EXPECT_THAT(xml, Not(HasSubstr("\x01")));
  EXPECT_EQ(renderTestSummary(verdicts), "1 passed, 1 failed\n");
}

} // namespace
} // namespace clsim

// Tests the debugger's commands: printing, stepping, watchpoints, `why` and recording filters.

#include "features/debugger/session.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "tests/support/support.hpp"

namespace clsim::debugger {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

PreparedLaunch prepareLaunch(const std::string& options) {
  LaunchRequest request = openRequest(getProjectPath("tests/features/debugger/language.cl"));
  setOptions(request, splitShellArgs(options));
  return prepareRequest(request);
}

class DebugFixture {
public:
  explicit DebugFixture(const std::string& options =
                            "--kernel tour --global 4 --local 2 --arg out=zeros:4 --arg in=10,20,30,40",
                        const RecordingFilter& filter = {})
      : prepared_(prepareLaunch(options)), recording_(prepared_.launch, prepared_.request.options, filter),
        session_(recording_) {}

  /// Executes semicolon-separated `commands`, and returns the output of the last one.
  std::string operator()(std::string_view commands) {
    std::string output;
    for (const std::string_view command : split(commands, ";"))
      output = session_.execute(command);
    return output;
  }

  std::string evaluate(const std::string& expression) {
    return std::string(trim((*this)("print " + expression).substr(expression.size() + 3)));
  }

  std::string getErrorMessage(std::string_view command) {
    return getInputErrorMessage([&] { (*this)(command); });
  }

private:
  PreparedLaunch prepared_;
  Recording recording_;
  Session session_;
};

TEST(Print, EvaluatesExpressionsWithOpenClCSemantics) {
  DebugFixture debug;
  debug("break 32 item 1; run");
  for (const auto& [expression, value] : std::vector<std::pair<std::string, std::string>>{
           {"in[i + 1]", "30"},
           {"v.xy", "(1, 2)"},
           {"v.hi.s1 * 2", "9"},
           {"p->at.y", "2"},
           {"p->next->key", "7"},
           {"*p", "{key = 1, at = (1, 2), next = &last}"},
           {"table", "{?, 47, ?, ?}"},
           {"table[0] + 1", "?"},
           {"in[1]@2", "{20, 30}"},
           {"&in[3] - in", "3"},
           {"in + 2", "&in[2]"},
           {"in", "&in[0] -> {10, 20, 30, 40}"},
           {"*(int2*)in", "(10, 20)"},
           {"-7 / 2 + 7 % 4 * 2", "3"},
           {"-1 < 1u", "0"},
           {"1 << 33", "2"},
           {"(uchar)300 + 0.5f", "44.5"},
           {"i == 0 && in[99]", "0"},
           {"i ? 0x10 : 1e3", "16"},
           {"get_group_id(0) * 10 + get_local_id(0)", "1"},
       })
    EXPECT_EQ(debug.evaluate(expression), value) << expression;
  EXPECT_EQ(debug("print/x in[3]"), "in[3] = 0x28\n");
}

TEST(Print, ReportsErrorsInInvalidCommands) {
  DebugFixture debug;
  debug("break 32; run");
  for (const auto& [command, message] : std::vector<std::pair<std::string, std::string>>{
           {"print cuont", "did you mean 'count'?"},
           {"print fresh", "there is no 'fresh' here"},
           {"print in[4]", "outside 'in', which has 4 elements"},
           {"print in[-1]", "outside 'in'"},
           {"print in[table[3]]", "uninitialized"},
           {"print p->next->next->key", "pointer"},
           {"print p.key", "write '->'"},
           {"print v.s7", "'float4' has no member 's7'"},
           {"print i / 0", "division by zero"},
           {"print (i", "expected ')' at the end"},
           {"print i = 1", "'=='"},
           {"print " + std::string(2000, '('), "at most 1000"},
           {"why i + 1", "needs a variable or an element"},
           {"item 4", "global id"},
           {"break nowhere", "calls no function 'nowhere'"},
           {"break 500", "no code on or after line 500"},
           {"delete 1 2", "no breakpoint 2"},
           {"finish", "no caller"},
       })
    EXPECT_THAT(debug.getErrorMessage(command), HasSubstr(message)) << command;
  EXPECT_THAT(debug("info breakpoints"), HasSubstr("Breakpoint 1"));
}

TEST(Print, RespectsScopes) {
  DebugFixture debug;
  debug("break 28 item 1 if k == 1; run");
  EXPECT_EQ(debug.evaluate("fresh"), "?");
  EXPECT_EQ(debug.evaluate("i"), "1");
  debug("next 2");
  EXPECT_EQ(debug.evaluate("i"), "40");
}

TEST(Stepping, EntersAndLeavesCalls) {
  DebugFixture debug;
  debug("break 22 item 0; run");
  EXPECT_THAT(debug("step"), HasSubstr("in twice, on line 5"));
  EXPECT_THAT(debug("backtrace"),
              AllOf(HasSubstr("#0  twice (n = 10)"), HasSubstr("#1  tour (out = &out[0]")));
  EXPECT_EQ(debug("up; print v.w"), "v.w = 4.5\n");
  EXPECT_THAT(debug("down; finish"), HasSubstr("in tour, on line 22"));
  EXPECT_THAT(debug("next"), HasSubstr("23 |"));
  EXPECT_THAT(debug("next"), HasSubstr("24 |"));
  EXPECT_THAT(debug("step"), HasSubstr("in bump"));
  EXPECT_EQ(debug.evaluate("counter"), "&count");
  EXPECT_THAT(debug("reverse-finish"), HasSubstr("in tour, on line 24"));
  EXPECT_THAT(debug("next"), HasSubstr("25 |"));
  EXPECT_EQ(debug.evaluate("count"), "1");
  EXPECT_THAT(debug("reverse-next 3"), HasSubstr("on line 22"));
  EXPECT_EQ(debug.evaluate("table[0]"), "?");
}

TEST(Stepping, StopsInEachIterationOfSingleLineLoop) {
  DebugFixture debug;
  debug("break 25 item 0; run; continue 2");
  EXPECT_EQ(debug.evaluate("k"), "2");
}

TEST(Watch, StopsInBothDirections) {
  DebugFixture debug;
  debug("break 25; run; delete; watch count");
  EXPECT_THAT(debug("continue 3"), HasSubstr("work-item 0 writes count = 4, which was 2"));
  EXPECT_THAT(debug("reverse-continue"), HasSubstr("count = 2, which was 1"));
  EXPECT_THAT(debug("delete; rwatch in[2]; continue"), HasSubstr("work-item 2 reads in[2] = 30"));
}

TEST(Why, FollowsOnlyTakenArmOfConditional) {
  DebugFixture debug;
  EXPECT_THAT(debug("break 29 if k == 1; run; why fresh"),
              AllOf(HasSubstr("in[3] = 40"), Not(HasSubstr("in[0] ="))));
}

TEST(Why, FollowsCallsAndPointers) {
  DebugFixture debug;
  EXPECT_THAT(debug("continue; why out[2]"),
              AllOf(HasSubstr("doubled = 60"), HasSubstr("in[2] = 30"), HasSubstr("last.key = 7")));
}

TEST(Why, FollowsAtomicsToRequestedDepth) {
  DebugFixture debug("--kernel count --global 4 --arg total=100");
  EXPECT_THAT(debug("continue; why *total"),
              AllOf(HasSubstr("total[0] = 103"), HasSubstr("before the launch")));
  EXPECT_THAT(debug("why/2 *total"),
              AllOf(Not(HasSubstr("total[0] = 101")), HasSubstr("The chain is truncated")));
}

TEST(Why, FollowsAsyncCopiesAndOutOfBoundsReads) {
  DebugFixture debug("--kernel stage --global 2 --arg out=zeros:2 --arg in=10,20,30,40");
  EXPECT_THAT(debug("catch off; continue; why out[1]"),
              AllOf(HasSubstr("asynchronous copy of group 0"), HasSubstr("in[3] = 40"),
                    HasSubstr("'in[100]' is out of bounds")));
}

TEST(Why, NamesPixelsAndInitializers) {
  DebugFixture debug("--kernel shade --global 2 --arg out=zeros:2 --arg picture=image:2x1:rgba-float:range");
  EXPECT_THAT(debug("continue; why out[1]"),
              AllOf(HasSubstr("the pixel at byte 16 of 'picture'"), HasSubstr("weights[1] = 0.25"),
                    HasSubstr("a constant in the source")));
}

TEST(Why, MarksStaleReadAndOmitsNewerWrite) {
  DebugFixture debug("--kernel reread --global 2 --local 1 --memory weak --schedule round-robin --arg cell=1 "
                     "--arg out=zeros:4");
  EXPECT_THAT(debug("catch off; continue; why out[3]"),
              AllOf(HasSubstr("cell[0] = 1 (stale"), Not(HasSubstr("= 5"))));
}

TEST(Items, InfoItemsShowsPolledLocation) {
  DebugFixture debug("--kernel await --global 2x2 --local 2x1 --resident-groups 1 --arg flag=0");
  EXPECT_THAT(debug("continue"), HasSubstr("[deadlock]"));
  EXPECT_THAT(debug("info items"),
              AllOf(HasSubstr("work-items 0,0 to 1,0"), HasSubstr("last read flag[0] = 0"),
                    HasSubstr("1 other group: not started")));
}

TEST(RecordingFilter, OmitsOtherGroupsButKeepsTheirGlobalWrites) {
  DebugFixture debug("--kernel count --global 4 --local 2 --arg total=100", {.groups = {GroupId{1}}});
  EXPECT_THAT(debug("item"), HasSubstr("work-item 2"));
  EXPECT_EQ(debug.evaluate("*total"), "101");
  EXPECT_THAT(debug("item 0"), HasSubstr("not recorded"));
}

TEST(RecordingFilter, ReportsFullRecording) {
  DebugFixture debug("--kernel count --global 64 --local 1 --arg total=0", {.maxEventCount = 50});
  EXPECT_THAT(debug("continue"), HasSubstr("The recording is full"));
}

} // namespace
} // namespace clsim::debugger

// Tests launch options, argument binding, `.sim` files and saved runs.

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/json.hpp"
#include "simulator/report/text.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/request/saved_run.hpp"
#include "tests/support/launches.hpp"

namespace clsim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kScale = R"(
kernel void scale(global float *out, global const float *in, local float *tmp, int n, float by) {
  int i = get_global_id(0), l = get_local_id(0);
  tmp[l] = in[i + 2] * by;
  out[i] = tmp[l] + n;
})";

LaunchRequest makeRequest(const std::string& options, const std::string& source = kScale) {
  LaunchRequest request{.units = {{.fileName = "k.cl", .text = source}}, .file = "k.cl"};
  setOptions(request, splitShellArgs(options));
  return request;
}

LaunchReport runRequest(const LaunchRequest& request) {
  const PreparedLaunch prepared = prepareRequest(request);
  return makeReport(prepared, prepared.launch, run(prepared.launch, request.options));
}

std::string getPrepareError(const std::string& options) {
  return getInputErrorMessage([&] { prepareRequest(makeRequest(options)); });
}

TEST(Options, RoundTripThroughSerialization) {
  const std::vector<std::string> args = splitShellArgs(
      "--kernel=k --global=8,4 --local=2,2 --offset=1,0 \"--options=-w '-DS=a b'\" -DA=1 -Iinc "
      "--fp-contract=on "
      "--arg=a=1,2 --require=n "
      "--read-only=a --write-only=b --data-seed=3 --show-as=a=hex --like=amd-gcn --schedule=pct "
      "--seed=5 --depth=2 --choices=c --warp=64 --sub-group-size=8 --resident-groups=2 --barriers=counting "
      "--local-init=stale --memory=weak --limits=1,2,3 --assume-lockstep=true --checks=data-race,deadlock "
      "--ignore=api:a:b.cl:7 --max-steps=9 --engine=jit --threads=2");
  LaunchRequest request;
  setOptions(request, args);
  EXPECT_EQ(serializeOptions(request), args);
  EXPECT_EQ(args.size() + 2, getLaunchOptions().size())
      << "only --suppress and --specialize are serialized as other options";
  EXPECT_EQ(request.options.like, DevicePreset::AmdGcn);
  EXPECT_EQ(request.options.suppressions[0].file, "a:b.cl");
}

TEST(Options, SpecializationIsSerializedAsBuildOptionAndSurvivesOptionsFlag) {
  const std::vector<std::string> args = serializeOptions(makeRequest("--specialize 3=float:1 --options -w"));
  EXPECT_THAT(args, ElementsAre("--options=-w -specialize=3:i32:1065353216"));
  LaunchRequest reparsed;
  setOptions(reparsed, args);
  EXPECT_EQ(serializeOptions(reparsed), args);
}

TEST(Options, LastValueOfRepeatedOptionWins) {
  EXPECT_THAT(serializeOptions(makeRequest(
                  "--global 64x64 --global 8 --arg a=1 --arg a=2 --assume-lockstep --assume-lockstep=false")),
              ElementsAre("--global=8", "--arg=a=2"));
}

TEST(Options, QuotedArgumentsRoundTripThroughShell) {
  const std::vector<std::string> args = {"", "a b", "it's", "$(x)", "*", "\\", "\"\n"};
  EXPECT_EQ(splitShellArgs(joinShellArgs(args)), args);
  EXPECT_EQ(TempWorkspace().runShell("printf '%s|' " + joinShellArgs(args)).out, join(args, "|") + "|");
}

TEST(Options, SuppressionFileHasOneEntryPerLine) {
  const TempWorkspace workspace;
  const std::string file =
      workspace.writeFile("s.txt", "\xEF\xBB\xBF# known\r\r\ndata-race:my k.cl:12 # why\r\narithmetic\r\n");
  EXPECT_THAT(serializeOptions(makeRequest("--suppress " + file)),
              ElementsAre("--ignore=data-race:my k.cl:12", "--ignore=arithmetic:*:0"));
  workspace.writeFile("s.txt", "\ndata-rase");
  EXPECT_THAT(getPrepareError("--suppress " + file),
              HasSubstr("s.txt:2: there is no kind of finding 'data-rase'; did you mean 'data-race'?"));
}

TEST(Launches, InvalidLaunchErrorNamesValuesOrChoices) {
  for (const auto& [options, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "--global"},
           {"--global 0", "--global: '0' is too small: the minimum is 1"},
           {"--global -4", "too small"},
           {"--global 99999999999999999999", "too large"},
           {"--global 4294967296,4294967296,4294967296", "4294967296"},
           {"--global 1,1,1,1", "4 dimensions"},
           {"--global 10 --local 3", "3"},
           {"--global 8,8 --local 2", "dimensions: 2 and 1"},
           {"--global 65536 --local 65536", "4096"},
           {"--global 8 --offset 18446744073709551615", "offset"},
           {"--global 8 --kernel scael", "'scale'"},
           {"--global 8 --locl 2", "did you mean '--local'?"},
           {"--global 8 --warp 48", "power of two"},
           {"--global 8 --schedule sideways", "'forward', 'reverse'"},
           {"--global 8 --arg inn=1", "no parameter 'inn'; the choices are 'out', 'in', 'tmp', 'n' and 'by'"},
           {"--global 8 --arg n=1,2", "--arg n: it is one 'int'"},
           {"--global 8 --arg tmp=zeros:4", "local:64"},
           {"--global 8 --arg in=local:4", "only for a '__local' pointer"},
           {"--global 8 --arg tmp=local:99999999", "1048576"},
           {"--global 8 --arg out=same:in", "earlier buffer"},
           {"--global 8 --read-only n", "'n' is not a buffer"},
           {"--global 8 --read-only in --write-only in", "both"}})
    EXPECT_THAT(getPrepareError(options), HasSubstr(message)) << options;
}

TEST(Launches, DefaultsAreReportedAsEquivalentFlags) {
  const LaunchReport report = runRequest(makeRequest("--global 6"));
  EXPECT_TRUE(report.result.findings.empty());
  EXPECT_EQ(report.defaults.local, "2");
  EXPECT_THAT(report.defaults.arguments,
              ElementsAre("out=range:6", "in=range:8", "tmp=local:2", "n=6", "by=1"));
  EXPECT_THAT(report.defaults.autoSized, ElementsAre("out", "in", "tmp"));
  EXPECT_EQ(renderBuffer(report.buffers[0]), "out: float[6] = 8, 9, 10, 11, 12, 13\n");
}

TEST(Launches, InferringBufferSizesLeavesInputsUnchanged) {
  PreparedLaunch prepared = prepareRequest(makeRequest("--global 2 --arg in=same:out"));
  inferBufferSizes(prepared);
  EXPECT_FALSE(prepared.hasAutoSizedArguments());
  EXPECT_EQ(renderBuffer(makeBufferViews(prepared.launch)[0]), "out: float[4] = 0, 1, 2, 3\n");
  EXPECT_THAT(formatCommand("run", prepared.makeExplicitRequest()),
              HasSubstr("--local=2 --arg=in=same:out --arg=out=range:4 --arg=tmp=local:2"));
}

TEST(Launches, StructVectorAndVoidPointerArgumentsAreBound) {
  const LaunchReport report =
      runRequest(makeRequest("--global 1 --arg 'p={scale=2, by={1,5}}' --arg v=10 --arg raw=int:zeros:2", R"(
    typedef struct { char pad; int scale; float2 by; } P;
    kernel void k(global void *raw, P p, int4 v) { ((global int *)raw)[1] = p.scale * p.by.y + v.w; })"));
  EXPECT_EQ(renderBuffer(report.buffers[0]), "raw: int[2] = 0, 20\n");
}

TEST(SimFiles, RunWithoutExtraOptions) {
  const LaunchRequest request = openRequest(getProjectPath("tests/simulator/request/samples/scale.sim"));
  const LaunchReport report = runRequest(request);
  EXPECT_TRUE(report.result.findings.empty());
  EXPECT_EQ(renderBuffer(report.buffers[1]),
            "out: int[4] = 0x00000023, 0x00000019, 0x0000000f, 0x00000005\n");
  EXPECT_THAT(*prepareRequest(request).request.dumpedBuffers, ElementsAre("out"));
}

TEST(SimFiles, ErrorsNameTheParameter) {
  const TempWorkspace workspace;
  workspace.writeFile("k.cl", "kernel void k(global int *p) {}");
  const auto getSimError = [&](const std::string& suffix) {
    return getInputErrorMessage(
        [&] { prepareRequest(openRequest(workspace.writeFile("a.sim", "k.cl k 1 1 1 " + suffix))); });
  };
  EXPECT_EQ(getSimError("1 1 1\r\n<size=8 uchar hex fill=ff>"), "accepted");
  EXPECT_EQ(getSimError("1 1 1 <null>"), "accepted");
  EXPECT_THAT(getSimError("1 1"), HasSubstr("this has 7"));
  EXPECT_THAT(getSimError("1 1 1"), HasSubstr("has 1 parameters, but the file describes 0"));
  EXPECT_THAT(getSimError("1 1 1 <size=8> 1"),
              HasSubstr("parameter 'p': size=8 holds 2 of 'int', but 1 follow"));
  EXPECT_THAT(getSimError("1 1 1 <size=8 range=0:1:5>"), HasSubstr("gives 6 values"));
  EXPECT_THAT(getSimError("1 1 1 <size=8 dunp>"), HasSubstr("did you mean 'dump'?"));
}

std::string encodePrepared(const PreparedLaunch& prepared) {
  return encodeSavedRun(prepared.launch, prepared.request.getBuildRequests(), prepared.request.options);
}

/// Returns a launch with each kind of argument, an aliasing sub-buffer, and a partly uninitialized buffer.
PreparedLaunch prepareAllArgumentKinds(const TempWorkspace& workspace) {
  workspace.writeFile("inc/bias.h", "#define BIAS 100 // \xE9\n");
  PreparedLaunch prepared = prepareRequest(makeRequest(
      "--global 2 --schedule reverse -DTWICE=2 -I" + workspace.getPath("inc") +
          " --arg out=range:4 --arg in=5,6 --arg tail=null --arg none=null --arg tmp=local:2 --arg n=7"
          " --arg picture=image:2x1:r-float:10,20 --arg how=clamp",
      R"(#include "bias.h"
kernel void k(global int *out, global int *in, global int *tail, global int *none, local int *tmp, int n,
              read_only image2d_t picture, sampler_t how) {
  int i = get_global_id(0);
  tmp[i] = read_imagef(picture, how, (int2)(i, 0)).x;
  out[i] = in[i];
  tail[i] = tmp[i] * TWICE + n + BIAS + (none != 0);
})"));
  std::vector<Argument>& arguments = prepared.launch.arguments;
  findBuffer(arguments[1])->memory->markUninitialized(4, 4);
  arguments[2] = BufferArgument{findBuffer(arguments[0])->memory, 8, 8};
  return prepared;
}

void expectAllArgumentKindsReplay(const std::string& bytes) {
  const LaunchRequest request = decodeSavedRun(bytes, "a.clrun");
  EXPECT_EQ(request.options.schedule, Schedule::Reverse);
  const LaunchReport report = runRequest(request);
  EXPECT_EQ(renderBuffer(report.buffers[0]), "out: int[4] = 5, ?, 127, 147\n");
  ASSERT_EQ(report.result.findings.size(), 1U);
  EXPECT_EQ(report.result.findings[0].kind, FindingKind::Uninitialized);
  EXPECT_EQ(renderJson(runRequest(request)), renderJson(report))
      << "a run must leave the stored inputs as they are";
}

TEST(SavedRuns, ReplayWithoutOtherFiles) {
  expectAllArgumentKindsReplay(encodePrepared(prepareAllArgumentKinds(TempWorkspace())));
}

TEST(SavedRuns, Version1StillOpens) {
  expectAllArgumentKindsReplay(readFile(getProjectPath("tests/simulator/request/samples/format-1.clrun")));
}

TEST(SavedRuns, TruncatedCorruptOrNewerFileIsRejected) {
  const std::string bytes =
      encodePrepared(prepareRequest(makeRequest("--global 1 --arg p=1", "kernel void k(global int *p) {}")));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    ASSERT_THAT(getInputErrorMessage([&] { decodeSavedRun(bytes.substr(0, size), "a"); }),
                HasSubstr("saved run"))
        << size;
  std::string corrupted = bytes;
  corrupted[corrupted.size() - 10] ^= 1;
  EXPECT_THAT(getInputErrorMessage([&] { decodeSavedRun(corrupted, "a"); }), HasSubstr("damaged"));
  EXPECT_THAT(getInputErrorMessage([&] { decodeSavedRun("clsim-run 2" + bytes.substr(11), "a"); }),
              HasSubstr("format 2, from a newer clsim"));
}

} // namespace
} // namespace clsim

// Tests the ICD's validation of OpenCL calls, and building, linking and querying programs.

#include "simulator/io/files.hpp"
#include "tests/api/icd/opencl_fixture.hpp"
#include "tests/support/support.hpp"

#include <array>
#include <cfenv>
#include <map>

namespace clsim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using ApiValidation = OpenClFixture;

TEST_F(ApiValidation, RejectsStaleOrWrongHandle) {
  cl_mem stale = createUninitializedBuffer(1);
  ASSERT_CL(clReleaseMemObject(stale));
  EXPECT_NE(createUninitializedBuffer(1), stale);
  EXPECT_EQ(clReleaseMemObject(stale), CL_INVALID_MEM_OBJECT);
  EXPECT_THAT(takeFindings(),
              HasSubstr("error: clReleaseMemObject fails with CL_INVALID_MEM_OBJECT: the memory "
                        "object has already been released [api]"));
  EXPECT_EQ(clFinish(reinterpret_cast<cl_command_queue>(context)), CL_INVALID_COMMAND_QUEUE);
  EXPECT_THAT(takeFindings(), HasSubstr("is that of some context"));

  Ints notABuffer(1);
  void* pointer = notABuffer.data();
  EXPECT_EQ(clSetKernelArg(buildKernel("kernel void k(global int* a) {}"), 0, sizeof(void*),
                           static_cast<void*>(&pointer)),
            CL_INVALID_MEM_OBJECT);
  EXPECT_THAT(takeFindings(), HasSubstr("is not a handle that OpenCL gave out"));
}

TEST_F(ApiValidation, QueueKeepsReleasedContextAlive) {
  ASSERT_CL(clReleaseContext(context));
  EXPECT_THAT(readBuffer(createBuffer({3})), ElementsAre(3));
  EXPECT_EQ(clReleaseContext(context), CL_INVALID_CONTEXT);
  EXPECT_THAT(takeFindings(), HasSubstr("released more often than it was retained"));
}

TEST_F(ApiValidation, ArgumentErrorsNameTheParameter) {
  cl_kernel kernel = buildKernel("kernel void k(global float* data, float gain) {}");
  const double doubleValue = 2;
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof doubleValue, &doubleValue), CL_INVALID_ARG_SIZE);
  EXPECT_THAT(takeFindings(),
              HasSubstr("argument 1 ('gain') of 'k' has type 'float', which takes 4 bytes, but 8 are given"));
  cl_mem data = createUninitializedBuffer(1);
  EXPECT_EQ(launchKernel(kernel, 1, {data}), CL_INVALID_KERNEL_ARGS);
  EXPECT_THAT(takeFindings(), HasSubstr("argument 1 ('gain') of 'k' has not been set"));
  ASSERT_CL(clReleaseMemObject(data));
  EXPECT_EQ(launchKernel(kernel, 1, {}), CL_INVALID_KERNEL_ARGS);
  EXPECT_THAT(takeFindings(), HasSubstr("argument 0 ('data') of 'k' has been released since it was set"));
}

TEST_F(ApiValidation, AllowsPartialWorkGroupOnlyInOpenClC2) {
  const std::size_t global = 10;
  const std::size_t local = 4;
  const auto enqueue = [&](const char* options) {
    return clEnqueueNDRangeKernel(queue, buildKernel("kernel void k() {}", options), 1, nullptr, &global,
                                  &local, 0, nullptr, nullptr);
  };
  EXPECT_EQ(enqueue("-cl-std=CL2.0"), CL_SUCCESS);
  EXPECT_EQ(enqueue(""), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_THAT(takeFindings(), HasSubstr("the local size of 'k', 4, does not divide the global size, 10"));
}

TEST_F(ApiValidation, DeduplicatesErrorsThatDifferOnlyInNumbers) {
  cl_mem buffer = createBuffer({1, 2});
  Ints destination(4);
  const auto readFrom = [&](std::size_t offset) {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, 8, destination.data(), 0, nullptr, nullptr);
  };
  EXPECT_EQ(readFrom(4), CL_INVALID_VALUE);
  EXPECT_THAT(takeFindings(), HasSubstr("8 bytes at offset 4 go past the end of buffer"));
  EXPECT_EQ(readFrom(~std::size_t{3}), CL_INVALID_VALUE);
  EXPECT_EQ(takeFindings(), "");
}

TEST_F(ApiValidation, WarnsOnUnsupportedFeatureButNotOnDeviceQuery) {
  EXPECT_EQ(clCreatePipe(context, 0, 4, 4, nullptr, &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_OPERATION);
  EXPECT_THAT(takeFindings(), AllOf(HasSubstr("warning:"), HasSubstr("does not support pipes")));
  cl_uint count = 1;
  cl_platform_id platform = nullptr; // The Khronos loader itself rejects a null platform.
  ASSERT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
  EXPECT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, nullptr, &count), CL_DEVICE_NOT_FOUND);
  EXPECT_EQ(count, 0U);
}

class Programs : public OpenClFixture {
protected:
  /// Runs the kernel `k` of `program`, and returns the single value that it stores.
  cl_int runProgram(cl_program program) {
    cl_mem out = createUninitializedBuffer(1);
    EXPECT_EQ(launchKernel(clCreateKernel(program, "k", nullptr), 1, {out}), CL_SUCCESS);
    return readBuffer(out).at(0);
  }

  cl_program loadBinary(const std::string& binary) {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    return clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &status);
  }

  static std::string getBinary(cl_program program) {
    std::size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* destination = binary.data();
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char*), static_cast<void*>(&destination), nullptr);
    return binary;
  }
};

TEST_F(Programs, LinkedProgramRoundTripsThroughBinary) {
  cl_program header = createProgram("int times(int x);");
  const char* headerName = "lib/times.h";
  const std::array units{
      createProgram("#include <lib/times.h>\nkernel void k(global int* out) { *out = times(7); }"),
      createProgram("int times(int x) { return FACTOR * x; }")};
  ASSERT_CL(clCompileProgram(units[0], 0, nullptr, "", 1, &header, &headerName, nullptr, nullptr));
  ASSERT_CL(clCompileProgram(units[1], 0, nullptr, "-D FACTOR=6", 0, nullptr, nullptr, nullptr, nullptr));
  cl_program linked = clLinkProgram(context, 0, nullptr, "", 2, units.data(), nullptr, nullptr, &status);
  EXPECT_EQ(runProgram(linked), 42);

  cl_program loaded = loadBinary(getBinary(linked));
  ASSERT_CL(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));
  EXPECT_EQ(runProgram(loaded), 42);

  clLinkProgram(context, 0, nullptr, "", 1, units.data(), nullptr, nullptr, &status);
  EXPECT_EQ(status, CL_LINK_PROGRAM_FAILURE);
  EXPECT_THAT(takeFindings(), HasSubstr("not defined: times"));
}

TEST_F(Programs, LoadsVersion1Binary) {
  const std::string sample = readFile(getProjectPath("tests/api/icd/samples/format-1.clbin"));
  cl_program program = loadBinary(sample);
  ASSERT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  EXPECT_EQ(runProgram(program), 42);

  EXPECT_EQ(loadBinary(sample.substr(0, sample.size() - 1)), nullptr);
  EXPECT_EQ(status, CL_INVALID_BINARY);
  EXPECT_THAT(takeFindings(), HasSubstr("damaged or truncated"));
}

TEST_F(Programs, UndefinedVariableFailsBuild) {
  cl_program program = createProgram("extern constant int far; kernel void k(global int *p) { *p = far; }");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(takeFindings(), HasSubstr("used, but not defined: far"));
}

TEST_F(Programs, SubGroupQueriesUseRequiredSize) {
  cl_kernel kernel = buildKernel("__attribute__((intel_reqd_sub_group_size(8))) kernel void k() {}");
  const std::size_t local = 20;
  for (const auto& [query, expected] : {std::pair(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 8),
                                        std::pair(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 3)}) {
    std::size_t value = 0;
    ASSERT_CL(
        clGetKernelSubGroupInfo(kernel, device, query, sizeof local, &local, sizeof value, &value, nullptr));
    EXPECT_EQ(value, expected);
  }
}

TEST_F(Programs, VerifiesFixItOnOriginalLaunchInputs) {
  // Rerun on its own output, the kernel has no race, so any barrier would appear to fix it.
  cl_kernel kernel = buildKernel(
      "kernel void k(global int *p, global int *q) {\n  int i = get_global_id(0), first = p[i] == 0;\n"
      "  p[i] = 1;\n  if (first)\n    q[i] = p[i ^ 1];\n}\n");
  ASSERT_CL(launchKernel(kernel, 2, {createBuffer({0, 0}), createBuffer({0, 0})}));
  ASSERT_CL(clFinish(queue));
  EXPECT_THAT(takeFindings(),
              testing::ContainsRegex(":4:3: help: put 'barrier.* the launch is clean under three schedules"));
}

TEST_F(Programs, FailedBuildReportsLogToHostAndUser) {
  cl_program program = createProgram("kernel void k() { missing = 1; }");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  std::string log(1000, '\0');
  ASSERT_CL(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr));
  EXPECT_THAT(log, HasSubstr("undeclared identifier 'missing'"));
  EXPECT_THAT(takeFindings(), HasSubstr("undeclared identifier 'missing'"));
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-no-such-option", nullptr, nullptr),
            CL_INVALID_BUILD_OPTIONS);
  EXPECT_THAT(takeFindings(), HasSubstr("-no-such-option"));
}

TEST_F(Programs, ArgumentInfoReturnsSourceTypeAndQualifiers) {
  cl_kernel kernel =
      buildKernel("kernel void k(local const float4* restrict tile) {}", "-cl-kernel-arg-info");
  std::array<char, 16> text{};
  cl_kernel_arg_type_qualifier qualifiers = 0;
  ASSERT_CL(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, text.size(), text.data(), nullptr));
  ASSERT_CL(
      clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, nullptr));
  EXPECT_STREQ(text.data(), "float4*");
  EXPECT_EQ(qualifiers, CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
}

TEST_F(Programs, HostRoundingModeDoesNotAffectKernels) {
  cl_mem value = createBuffer({3});
  std::fesetround(FE_TOWARDZERO);
  EXPECT_EQ(launchKernel(buildKernel("kernel void k(global int* a) { *a = as_int(1.0f / *a); }"), 1, {value}),
            CL_SUCCESS);
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(readBuffer(value), ElementsAre(0x3EAAAAAB));
}

TEST_F(ApiValidation, BuildOptionsPreserveCharacterLiteralQuotes) {
  for (const auto& [options, value] : std::map<std::string, int>{{"-DV='a'", 'a'},
                                                                 {"-D V='\\n'", '\n'},
                                                                 {"-DV=' '", ' '},
                                                                 {"-DV='40 + 2'", 42},
                                                                 {"-D \"V=40 + 2\"", 42},
                                                                 {"'-DV=4'", 4}}) {
    cl_mem out = createUninitializedBuffer(1);
    ASSERT_CL(
        launchKernel(buildKernel("kernel void k(global int* out) { *out = V; }", options.c_str()), 1, {out}));
    EXPECT_EQ(readBuffer(out), Ints{value}) << options;
  }
}

TEST_F(ApiValidation, KernelAttributesIncludeVecTypeHint) {
  for (const std::string hint : {"vec_type_hint(float4)", "vec_type_hint(uchar)", "vec_type_hint(long3)"}) {
    std::array<char, 64> attributes{};
    const std::string source = "kernel __attribute__((" + hint + ")) void k() {}";
    ASSERT_CL(clGetKernelInfo(buildKernel(source.c_str()), CL_KERNEL_ATTRIBUTES, attributes.size(),
                              attributes.data(), nullptr));
    EXPECT_EQ(attributes.data(), hint);
  }
}

TEST_F(ApiValidation, Reports64KiBConstantLimitButAcceptsLargerBuffer) {
  cl_ulong bytes = 0;
  ASSERT_CL(clGetDeviceInfo(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof bytes, &bytes, nullptr));
  EXPECT_EQ(bytes, 65536U);
  cl_mem out = createUninitializedBuffer(1);
  ASSERT_CL(
      launchKernel(buildKernel("kernel void k(constant int* in, global int* out) { *out = in[99999]; }"), 1,
                   {createBuffer(Ints(100000, 3)), out}));
  EXPECT_EQ(readBuffer(out), Ints{3});
}

TEST_F(ApiValidation, StructSizeMismatchReportsBothLayouts) {
  cl_kernel kernel = buildKernel("typedef struct { char tag; double weight; } S; kernel void k(S s) {}");
  EXPECT_EQ(clSetKernelArg(kernel, 0, 9, "123456789"), CL_INVALID_ARG_SIZE);
  EXPECT_THAT(takeFindings(), testing::AllOf(HasSubstr("7 bytes of padding and 'weight' at 8"),
                                             HasSubstr("packed: 'tag' at 0 and 'weight' at 1")));
}

} // namespace
} // namespace clsim::test

#include "tests/frontend/kernel_body.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clsim {

RunResult runKernelBody(const std::string& parameters, const std::string& body,
                        const std::vector<Argument>& arguments, std::uint64_t itemCount) {
  const std::string text =
      fmt::format("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
                  "#define V(x) ((__typeof__(x))(get_global_offset(0) == 0 ? (x) : (__typeof__(x))(7)))\n"
                  "kernel void k({}) {{\n{}\n}}\n",
                  parameters, body);
  return run({.program = Program::compile({"k.cl", text, {"-cl-std=CL3.0"}}),
              .kernel = "k",
              .range = {.global = {itemCount, 1, 1}, .local = {itemCount, 1, 1}},
              .arguments = arguments});
}

void expectTrue(const std::string& declarations, const std::vector<std::string>& expressions,
                const std::string& parameters, const std::vector<Argument>& arguments) {
  std::string body = declarations;
  // all() tests the top bit, but true is 1 in a scalar and -1 only in a vector.
  for (const std::string& expression : expressions)
    body += fmt::format(
        "\n{{ __auto_type truth = ({0}); if (!all(truth | -truth)) printf(\"false: %s\\n\", \"{0}\"); }}",
        expression);
  const RunResult result = runKernelBody(parameters, body + "\nprintf(\"done\");", arguments);
  EXPECT_EQ(result.printfOutput, "done");
  for (const Finding& finding : result.findings)
    ADD_FAILURE() << finding.message;
}

std::vector<FindingKind> getFindingKinds(const RunResult& result) {
  std::vector<FindingKind> kinds;
  for (const Finding& finding : result.findings)
    kinds.push_back(finding.kind);
  return kinds;
}

} // namespace clsim

// Runs the test files of tests/cases with each kernel compiled to SPIR-V first.
#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "tests/frontend/spirv/toolchain.hpp"

#include <filesystem>

namespace clsim {
namespace {

const std::set<std::string> kUnsupportedInSpirv = {
    // The translator replaces non-constant flags with 0.
    "control_flow: flags that differ",
    "ordering: fences that name both spaces",
    "ordering: fences that name only global memory",
    // At -O0, Clang omits the body of a non-extern `inline` function.
    "control_flow: inline functions, unions, structs, constants and pointers",
    // SPIR-V has no type-based aliasing rule.
    "restrict_and_type_punning: the bits of a float",
    "words_read_as_halves: through a ushort pointer",
    // A copy does not identify which of two equally sized structs it copies.
    "components: a macro copies two structs, one with a member unwritten",
};

const std::set<std::string> kBrokenByOptimizer = {
    // The optimizer stores the full vector, so the module really has a race.
    "definedness: lanes of one vector",
    // The optimizer moves the release out of the loop, so the module really deadlocks a warp.
    "waiting: a lock released inside the loop",
};

const std::set<std::string> kNeedsDebugInformation = {
    // Which bytes of a struct are padding.
    "components: a fourth lane that is data",
    "two_struct_copies_on_a_line: a member unwritten, one line",
    "two_struct_copies_on_a_line: a member unwritten, two lines",
    // The lexical scope of a variable.
    "definedness: declared anew in each iteration",
    "variable_lifetimes: after its block",
    // The signedness of an integer.
    "restrict_and_type_punning: the other sign",
    // The pointee type of a pointer, which translator 19 has to infer.
    "either_llvm: null in each address space",
};

const auto kNameByDirectory = [](const auto& row) { return std::string(row.param); };

bool isClean(const TestCase& test) {
  return test.expected.findings.empty() &&
         test.expected.status.value_or(RunStatus::Completed) == RunStatus::Completed;
}

class SpirvCases : public SpirvToolchainTest, public ::testing::WithParamInterface<const char*> {
protected:
  /// Runs the directory's tests for which `isSelected` is true. A kernel that fails to compile or translate
  /// runs from its source instead.
  void runAllTests(const std::string& flags, const std::function<bool(const TestCase&)>& isSelected) {
    bool translationFailed = false;
    TestRunner runner({.adjustRequest = [&](LaunchRequest& request) {
      const BuildRequest unit = request.getBuildRequests()[0];
      const std::string& module = compileModule(unit, flags);
      translationFailed = translationFailed || module.empty();
      if (!module.empty())
        request.units = {{.fileName = "case.spv", .text = module}};
    }});
    std::map<std::string, int> counts;
    for (TestCase& test : loadTests(std::vector{getProjectPath(std::string("tests/cases/") + GetParam())})) {
      if (!isSelected(test))
        continue;
      if (kUnsupportedInSpirv.contains(test.getLabel()) ||
          (flags.starts_with("-O2") && kBrokenByOptimizer.contains(test.getLabel()))) {
        ++counts["skipped"];
        continue;
      }
      if (!flags.ends_with("-g"))
        for (ExpectedFinding& finding : test.expected.findings)
          finding.lines.clear();
      translationFailed = false;
      const TestVerdict verdict = runner.runTest(test);
      ++counts[translationFailed ? "not translated" : isClean(test) ? "clean" : "buggy"];
      EXPECT_FALSE(verdict.hasFailed()) << test.getLabel() << '\n' << verdict.getDetails();
    }
    std::cout << ::testing::PrintToString(counts) << '\n';
    EXPECT_GT(counts["clean"], 0);
  }

private:
  const std::string& compileModule(const BuildRequest& unit, const std::string& flags) {
    const std::filesystem::path stem = std::filesystem::path(unit.fileName).replace_extension();
    const std::string command = fmt::format("spirv {} -cl-std=CL1.2 {} {}", joinShellArgs({{stem.string()}}),
                                            flags, joinShellArgs(unit.options));
    const auto [entry, isNew] = modules_.try_emplace(command);
    if (isNew) {
      if (const ProcessResult result = runShell(command); result.status == 0)
        entry->second = workspace.readFile(stem.filename().string() + ".spv");
      else
        std::cout << "not translated: " << command << ": " << result.err.substr(0, result.err.find('\n'))
                  << '\n';
    }
    return entry->second;
  }

  std::map<std::string, std::string> modules_;
};

TEST_P(SpirvCases, PassUnoptimized) {
  runAllTests("-O0 -g", [](const TestCase&) { return true; });
}

TEST_P(SpirvCases, PassOptimizedWhenBugFree) {
  runAllTests("-O2 -g", isClean);
}

INSTANTIATE_TEST_SUITE_P(All, SpirvCases,
                         ::testing::Values("dialects", "inputs", "model", "reported", "rules", "seeds",
                                           "undefined", "verdicts"),
                         kNameByDirectory);

using SpirvCasesWithoutDebugInfo = SpirvCases;

TEST_P(SpirvCasesWithoutDebugInfo, PassWithOnlyValueNames) {
  runAllTests("-O0 -fno-discard-value-names",
              [](const TestCase& test) { return !kNeedsDebugInformation.contains(test.getLabel()); });
}

INSTANTIATE_TEST_SUITE_P(All, SpirvCasesWithoutDebugInfo, ::testing::Values("model", "undefined", "verdicts"),
                         kNameByDirectory);

} // namespace
} // namespace clsim

#include "tests/frontend/spirv/toolchain.hpp"

#include "tests/support/tools.hpp"

#include <fmt/core.h>

namespace clsim {

void SpirvToolchainTest::SetUp() {
  constexpr Tool kToolchain{"clang-N and llvm-spirv-N, of one version",
                            "for n in {22..15}; do hash clang-$n llvm-spirv-$n && printf $n && exit; done"};
  CLSIM_NEEDS(kToolchain);
  version_ = workspace.runShell(kToolchain.detectCommand).out;
  ASSERT_NE(version_, "") << "this test needs " << kToolchain.name;
}

ProcessResult SpirvToolchainTest::runShell(const std::string& command) const {
  return workspace.runShell(fmt::format(R"(
    compile() {{ clang-{0} -c -target spir64 -emit-llvm -w "$@"; }}
    translate() {{
      llvm-spirv-{0} --spirv-allow-extra-diexpressions \
        --spirv-ext=+SPV_KHR_expect_assume,+SPV_KHR_subgroup_rotate,+SPV_KHR_integer_dot_product "$@"
    }}
    spirv() {{ compile -o "${{1##*/}}.bc" "${{@:2}}" "$1.cl" && translate "${{1##*/}}.bc"; }}
    {1})",
                                        version_, command));
}

} // namespace clsim

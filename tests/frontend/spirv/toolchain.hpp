#pragma once

#include "tests/support/support.hpp"

namespace clsim {

/// A fixture for tests that build SPIR-V modules. Its shell defines `spirv FILE [FLAG...]`, which converts
/// FILE.cl to FILE.spv with the shell functions `compile` and `translate`. Requires a Clang and a translator
/// of the same version.
class SpirvToolchainTest : public ::testing::Test {
protected:
  void SetUp() override;
  ProcessResult runShell(const std::string& command) const;

  TempWorkspace workspace;

private:
  std::string version_;
};

} // namespace clsim

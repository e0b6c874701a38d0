#include "tests/support/tools.hpp"

#include "tests/support/support.hpp"

namespace clsim {

bool shouldSkipWithoutTool(const Tool& tool) {
  constexpr bool kMaySkip = CLSIM_SKIP_TESTS_WITHOUT_TOOLS != 0;
  return kMaySkip && TempWorkspace().runShell(tool.detectCommand).status != 0;
}

} // namespace clsim

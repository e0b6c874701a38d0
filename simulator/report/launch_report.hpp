#pragma once

// The data of one finished launch that the renderers in this directory take.

#include "simulator/report/buffer_view.hpp"
#include "simulator/run_result.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// The defaults that clsim chose for options that the user omitted.
struct ChosenDefaults {
  std::string local;                  ///< "2,2"; empty if the user or the kernel specified it.
  std::vector<std::string> arguments; ///< "data=range:10"
  std::vector<std::string> autoSized; ///< The parameters whose upper bounds were not checked.
};

/// One run, with its buffers. Its findings are not final: see makeCommandResult().
struct LaunchReport {
  std::string kernel;
  NDRange range;
  RunResult result;
  std::vector<BufferView> buffers;
  ChosenDefaults defaults;
};

} // namespace clsim

#include "core/crash.hpp"

#include <array>
#include <tuple>

#include <execinfo.h>
#include <unistd.h>

namespace clsim {

void printCrashReport(std::string_view reason) {
  for (const std::string_view text : std::initializer_list<std::string_view>{
           "clsim: error: ", reason, ", so there is no verdict. Backtrace, for addr2line:\n"})
    std::ignore = write(STDERR_FILENO, text.data(), text.size());
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
}

} // namespace clsim

#include "tests/support/support.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/core.h>
#include <sys/wait.h>

namespace clsim {
namespace {

namespace fs = std::filesystem;

std::string readFileBytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void writeFileBytes(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

} // namespace

std::string getProjectPath(std::string_view path) {
  return fs::path(CLSIM_SOURCE_DIR) / path;
}

std::uint64_t getEnvironmentNumber(const char* name, std::uint64_t defaultValue) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : defaultValue;
}

std::string getSanitizerRuntime() {
  return CLSIM_SANITIZER_RUNTIME;
}

ScopedEnvironmentVariable::ScopedEnvironmentVariable(const char* name, const std::string& value)
    : name_(name) {
  if (const char* previousValue = std::getenv(name))
    previousValue_ = previousValue;
  setenv(name, value.c_str(), 1);
}

ScopedEnvironmentVariable::~ScopedEnvironmentVariable() {
  if (previousValue_)
    setenv(name_, previousValue_->c_str(), 1);
  else
    unsetenv(name_);
}

TempWorkspace::TempWorkspace() : root_(fs::temp_directory_path() / "clsim-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), root_);
  fs::create_directory(getPath());
}

TempWorkspace::~TempWorkspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string TempWorkspace::getPath(std::string_view name) const {
  return fs::path(root_) / "files" / name;
}

std::string TempWorkspace::writeFile(std::string_view name, std::string_view bytes) const {
  writeFileBytes(getPath(name), bytes);
  return getPath(name);
}

std::string TempWorkspace::readFile(std::string_view name) const {
  return readFileBytes(getPath(name));
}

bool TempWorkspace::hasFile(std::string_view name) const {
  return fs::exists(getPath(name));
}

ProcessResult TempWorkspace::runShell(const std::string& command) const {
  // Host programs such as Python are built without a sanitizer, and leak memory.
  const bool needsPreload = !getSanitizerRuntime().empty() && command.find("clsim exec") != std::string::npos;
  const std::string preload = fmt::format(
      "export LD_PRELOAD='{}' ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0\n", getSanitizerRuntime());
  writeFileBytes(root_ + "/script", needsPreload ? preload + command : command);
  const std::string searchPath =
      fmt::format("{}/bin:{}", CLSIM_BINARY_DIR, fs::path(CLSIM_PYTHON).parent_path().string());
  const int status = std::system(
      fmt::format("cd '{}' && PROJECT='{}' PATH='{}':$PATH bash ../script </dev/null >../out 2>../err",
                  getPath(), CLSIM_SOURCE_DIR, searchPath)
          .c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), readFileBytes(root_ + "/out"),
          readFileBytes(root_ + "/err")};
}

::testing::AssertionResult matchesSnapshot(const std::string& text, std::string_view path) {
  if (std::getenv("CLSIM_UPDATE_SNAPSHOTS") != nullptr)
    writeFileBytes(getProjectPath(path), text);
  const std::string expected = readFileBytes(getProjectPath(path));
  if (expected == text)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << path << " contains:\n"
         << expected << "\nbut the text is now:\n"
         << text << "\nIf that is right, run again with CLSIM_UPDATE_SNAPSHOTS=1.";
}

} // namespace clsim

#pragma once

// General test helpers, in the library clsim_test_support.

#include "clsim/error.hpp"

#include <optional>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

namespace clsim {

/// Returns the absolute path of `path`, which is relative to the project's root.
std::string getProjectPath(std::string_view path);

/// Returns the library that a program must preload before it loads clsim, or "" in a build without a
/// sanitizer.
std::string getSanitizerRuntime();

/// Returns the value of the environment variable `name`, or `defaultValue` if it is unset.
std::uint64_t getEnvironmentNumber(const char* name, std::uint64_t defaultValue);

/// Sets an environment variable, and restores it on destruction.
class ScopedEnvironmentVariable {
public:
  ScopedEnvironmentVariable(const char* name, const std::string& value);
  ~ScopedEnvironmentVariable();
  ScopedEnvironmentVariable(const ScopedEnvironmentVariable&) = delete;
  ScopedEnvironmentVariable& operator=(const ScopedEnvironmentVariable&) = delete;

private:
  const char* name_;
  std::optional<std::string> previousValue_;
};

/// The result of a shell command. If a signal ended it, `status` is 128 plus the signal number.
struct ProcessResult {
  int status = 0;
  std::string out;
  std::string err;
};

/// A temporary directory, which is removed on destruction.
class TempWorkspace {
public:
  TempWorkspace();
  ~TempWorkspace();
  TempWorkspace(const TempWorkspace&) = delete;
  TempWorkspace& operator=(const TempWorkspace&) = delete;

  [[nodiscard]] std::string getPath(std::string_view name = {}) const;
  /// Creates any missing parent directories, and returns the file's path.
  std::string writeFile(std::string_view name, std::string_view bytes) const;
  [[nodiscard]] std::string readFile(std::string_view name) const;
  [[nodiscard]] bool hasFile(std::string_view name) const;
  /// Runs `command` with bash in this directory. $PROJECT is the project's root, and $PATH includes the built
  /// `clsim` and the `python3` that has PyOpenCL.
  ProcessResult runShell(const std::string& command) const;

private:
  std::string root_;
};

/// Compares `text` with the project file at `path`. If CLSIM_UPDATE_SNAPSHOTS is set, overwrites the file
/// first.
::testing::AssertionResult matchesSnapshot(const std::string& text, std::string_view path);

/// Returns the message of the InputError that `function` throws, or "accepted" if it throws none.
template <class Function>
std::string getInputErrorMessage(const Function& function) {
  try {
    function();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

} // namespace clsim

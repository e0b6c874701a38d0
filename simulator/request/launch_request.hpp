#pragma once

// A request is the textual form of a launch, from a command line, a test file, a `.sim` file or a saved run.
// All of those set the same options through one table (launch_options.hpp). prepareRequest() then compiles
// the source, and converts the values to arguments according to the kernel's signature.

#include "core/build_request.hpp"
#include "core/run_options.hpp"
#include "runtime/argument.hpp"
#include "simulator/report/launch_report.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clsim {

/// A launch as the user specified it, before its values are parsed against the kernel's signature.
struct LaunchRequest {
  /// The program's source: one unit, or the several that a host program linked.
  std::vector<BuildRequest> units;
  std::vector<std::string> buildOptions; ///< These, `macros` and `includeDirectories` follow each unit's own.
  std::vector<std::string> macros;
  std::vector<std::string> includeDirectories;
  bool fpContract = false;
  /// The preset whose extensions the source was compiled with, if `options.like` has changed since.
  std::optional<DevicePreset> compiledPreset;

  std::string kernel;
  std::vector<std::uint64_t> global; ///< One size for each dimension; empty if unspecified.
  std::vector<std::uint64_t> local;
  std::vector<std::uint64_t> offset;

  std::vector<std::pair<std::string, std::string>> values; ///< Each `--arg`, by parameter name.
  std::vector<std::string> readOnly;
  std::vector<std::string> writeOnly;
  std::uint64_t dataSeed = 0;
  /// A saved run's arguments, one for each parameter; `values` override them. Launches get copies.
  std::vector<Argument> storedArguments;
  /// Existing arguments by name, such as an earlier launch's buffers. They are shared, not copied. A
  /// parameter without a value gets the entry with its name, and `same:NAME` looks here first.
  std::map<std::string, Argument, std::less<>> boundArguments;
  ChosenDefaults storedDefaults;      ///< The defaults that clsim had chosen when the run was saved.
  bool reportsStoredDefaults = false; ///< Whether a report repeats `storedDefaults`, as `replay` does.
  /// The parameter section of a `.sim` file, which needs the signature to be converted to `values`.
  std::string simArguments;
  std::optional<std::vector<std::string>>
      dumpedBuffers;               ///< The buffers that a `.sim` file marks with `dump`.
  std::vector<std::string> showAs; ///< "NAME=float4", "NAME=hex"

  RunOptions options;

  std::string file;      ///< The path of the source file, saved run or `.sim` file.
  std::string directory; ///< The base of relative paths in options; empty for the working directory.
  std::vector<std::string> requirements; ///< Each `--require`: an expression that the launch must satisfy.

  /// Returns the entry of `values` for `parameter`, or null.
  [[nodiscard]] const std::string* findValue(std::string_view parameter) const;
  /// Returns the units with all their options, ready to compile.
  [[nodiscard]] std::vector<BuildRequest> getBuildRequests() const;
};

/// Reads OpenCL C source, a saved run or a `.sim` file. Options set afterwards override the file's.
LaunchRequest openRequest(const std::string& path);
/// Replaces the program of `request`, or its linked unit of the same file name, with the file at `path`. The
/// build options and the stored headers are kept. Throws InputError.
void replaceSource(LaunchRequest& request, const std::string& path);
/// Returns `units` with the headers in `sources` embedded, so that they no longer depend on the file system.
std::vector<BuildRequest> makeSelfContained(std::span<const BuildRequest> units, const SourceFiles& sources);

} // namespace clsim

#pragma once

// The table of launch options, which parses them into a LaunchRequest and serializes them back.

#include "simulator/parsing/option_table.hpp"
#include "simulator/request/launch_request.hpp"

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// An option that the command line, test files, saved runs and the ICD have in common.
struct LaunchOption : OptionInfo {
  void (*parse)(LaunchRequest&, std::string_view value);
  /// Returns the values that `parse` needs to reproduce the option in a request; none if it is unset.
  std::vector<std::string> (*serialize)(const LaunchRequest&);
};

/// Returns the kind called `name`. Throws InputError, with a suggestion.
FindingKind parseFindingKind(std::string_view name);

std::span<const LaunchOption> getLaunchOptions();
const LaunchOption* findLaunchOption(std::string_view name);

/// Sets the option `name` of `request`. Throws InputError for an unknown `name` or an invalid `value`, with a
/// suggestion or the valid choices.
void setOption(LaunchRequest& request, std::string_view name, std::string_view value);
/// Adds the launch options on `topics` to `table`, whose parser then applies them to `request`.
void addLaunchOptions(OptionTable& table, LaunchRequest& request, std::initializer_list<OptionTopic> topics);
/// Parses `args` as a command line, and applies them to `request`.
void setOptions(LaunchRequest& request, std::span<const std::string> args);

/// Returns `options` with `args` applied.
RunOptions withOptions(const RunOptions& options, std::span<const std::string> args);

/// Returns the `--name=value` arguments that turn `base` into `request`. They cannot unset an option.
std::vector<std::string> serializeOptions(const LaunchRequest& request, const LaunchRequest& base = {});
std::vector<std::string> serializeOptions(const RunOptions& options, const RunOptions& base = {});

/// Resets the engine and the thread count, which never change a result and may differ between machines.
RunOptions withDefaultPerformance(RunOptions options);

/// Returns a shell command such as `clsim run k.cl --global=8`, which ends in `extraArgs`.
std::string formatCommand(std::string_view command, const LaunchRequest& request,
                          std::span<const std::string> extraArgs = {});

} // namespace clsim

#include "api/host-report/host_options.hpp"

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

namespace clsim {

bool HostOptions::isChecked(std::string_view kernel) const {
  return onlyKernels.empty() || std::ranges::find(onlyKernels, kernel) != onlyKernels.end();
}

void declareHostOptions(OptionTable& table, HostOptions& options) {
  using OptionValue = const std::string&;
  static constexpr std::string_view kTimings = "late|eager";
  // Paths are made absolute because the program may change its working directory.
  const auto resolvePath = [&](OptionValue path) -> std::string {
    if (path.empty())
      throw InputError("the path is empty");
    return std::filesystem::absolute(joinPath(options.launch.directory, path));
  };
  table.resolvePath = resolvePath;
  table.add(
      "only-kernel", "NAME",
      [&](OptionValue names) {
        for (const std::string_view name : split(names, ","))
          options.onlyKernels.emplace_back(name);
      },
      "Check only these kernels; the others still run", Arity::Repeated);
  table.add(
      "commands", kTimings,
      [&](OptionValue name) {
        options.commandTiming = static_cast<CommandTiming>(parseChoice(name, kTimings));
      },
      "Deliver results when the host synchronizes (late, the default) or immediately (eager)");
  table.addSwitch("stop-on-error", options.stopsOnError, "End the program at its first error");
  table.add(
      "capture", "DIR", [&, resolvePath](OptionValue path) { options.captureDirectory = resolvePath(path); },
      "Save each launch that has a finding in DIR, for replay, explore and diff");
  table.addSwitch("capture-all", options.capturesAllLaunches, "With --capture, save the clean launches too");
  table.add("capture-limit", "N", options.captureLimit,
            "Save at most this many launches for one cause (default: 10)");
  table.add("min-launches", "N", options.minLaunchCount,
            "Give no verdict if fewer than N launches are checked");
  table.add(
      "sources", "DIR",
      [&, resolvePath](OptionValue path) {
        if (!std::filesystem::is_directory(options.sourceDirectories.emplace_back(resolvePath(path))))
          throw InputError(fmt::format("directory {} does not exist", quote(path)));
      },
      "Map program source strings to the matching files in DIR", Arity::Repeated);
  table.add(
      "paths-from", "DIR",
      [&, resolvePath](OptionValue path) { options.launch.directory = resolvePath(path); },
      "Resolve relative paths in later options against DIR");
  table.topic = OptionTopic::Output;
  table.addOutput("log", options.logPath, "Write the findings to this file instead of standard error");
  table.addOutput("feed", options.eventStreamPath,
                  "For test runners: append a JSON line to this file for each occurrence of a finding");
  options.report.addOptions(table);
  options.report.addCoverageOption(table);
  addLaunchOptions(table, options.launch,
                   {OptionTopic::Build, OptionTopic::Behavior, OptionTopic::Performance});
  table.remove("choices");
  table.onUnknownOption = [](std::string_view name) {
    if (findLaunchOption(name) != nullptr)
      throw InputError(formatFlagName(name) +
                       " applies only to a single launch: under 'clsim exec' the host program sets it");
  };
}

std::vector<std::string> getHostArgsFromEnvironment() {
  const char* text = std::getenv(kHostOptionsVariable);
  return withErrorContext(kHostOptionsVariable, [&] { return splitShellArgs(text != nullptr ? text : ""); });
}

HostOptions parseHostOptions(std::span<const std::string> args) {
  HostOptions options;
  OptionTable table;
  declareHostOptions(table, options);
  table.parseOptions(args);
  options.outputs = table.outputs;
  // Hosts size their kernels to the device limits. With clsim's own maximums they would generate code that
  // never runs on a GPU.
  RunOptions& runOptions = options.launch.options;
  if (runOptions.like == DevicePreset::None && !runOptions.limits)
    runOptions.limits = {.groupSize = 1024, .localBytes = 65536};
  if (options.capturesAllLaunches && options.captureDirectory.empty())
    throw InputError("--capture-all needs --capture DIR");
  return options;
}

void prepareOutputs(const HostOptions& options) {
  options.outputs.check();
  if (options.captureDirectory.empty())
    return;
  createDirectories(options.captureDirectory);
  checkWritable(options.captureDirectory + "/launch");
}

} // namespace clsim

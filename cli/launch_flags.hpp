#pragma once

// Converts a command's FILE operand and launch options to a LaunchRequest, and compiles it.

#include "cli/command.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace clsim::cli {

/// The command-line options that describe a launch.
class LaunchFlags {
public:
  /// Declares the FILE operand and every launch option.
  void declareOptions(CommandSyntax& syntax);
  /// Declares only the launch options in `topics`, and no operand.
  void declareOptions(CommandSyntax& syntax, std::initializer_list<OptionTopic> topics);

  /// Declares `--source`.
  void declareSourceOption(CommandSyntax& syntax);

  /// Loads the FILE operand and applies the options to it.
  [[nodiscard]] LaunchRequest makeRequest() const;
  void applyTo(LaunchRequest& request) const;
  [[nodiscard]] bool hasOption(std::string_view option) const;
  /// Returns `--source=PATH` for use in a replay command, or nothing if the option was not provided.
  [[nodiscard]] std::vector<std::string> serializeSourceOption() const;

private:
  std::string path_;
  std::string sourcePath_;
  std::vector<std::pair<std::string_view, std::string>> optionValues_;
};

/// Like compileRequest() and prepareRequest(), but they also print the compiler's warnings to stderr.
Program compileAndPrintLog(const LaunchRequest& request);
PreparedLaunch prepareAndPrintLog(const LaunchRequest& request);

} // namespace clsim::cli

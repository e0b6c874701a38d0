#pragma once

// The command-line program. Each command is one file that declares its options, calls the library and prints
// the result. The parser, `--help`, the man page and the shell completions are all generated from those
// declarations.

#include "core/text.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/verdict/report_options.hpp"

#include <memory>

namespace clsim::cli {

/// The options and positional arguments that a command accepts.
struct CommandSyntax : OptionTable {
  OptionTable operands; ///< All are required; only the last may be repeated.
  /// The format of the report on stdout; null if the command prints none.
  const ReportFormat* format = nullptr;

  /// Returns the text after the command name in a usage line, such as " [OPTIONS] FILE".
  [[nodiscard]] std::string formatSynopsis() const;
};

class Command {
public:
  virtual ~Command() = default;
  virtual void declareOptions(CommandSyntax& syntax) = 0;
  /// Runs the command. The result determines the exit status. A thrown Error is printed and determines it
  /// instead.
  virtual CommandResult execute() = 0;
};

struct CommandInfo {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> examples;
  std::unique_ptr<Command> (*create)();
};

/// Returns the commands in the order in which `--help` lists them.
const std::vector<CommandInfo>& getCommands();
void addCommand(const CommandInfo& command);

/// Runs the command that `args`, the arguments after the program name, select. An error is printed and
/// returned as a gap.
CommandResult runCommandLine(const std::vector<std::string>& args);

/// Defining one of these at namespace scope registers command `T`.
template <class T>
struct CommandRegistration {
  CommandRegistration(std::string_view name, std::string_view summary, std::string_view examples) {
    addCommand({name, summary, split(trim(examples), "\n"),
                []() -> std::unique_ptr<Command> { return std::make_unique<T>(); }});
  }
};

} // namespace clsim::cli

// Command dispatch, `--help`, and the conversion of exceptions to a CommandResult.

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/sarif.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim::cli {
namespace {

using ArgList = std::vector<std::string>;

std::string renderOverview() {
  std::string text =
      "clsim runs OpenCL kernels on the CPU, and finds their races, barrier bugs and bad accesses.\n\n"
      "Usage: clsim COMMAND [OPTIONS]\n\nCommands:\n";
  for (const CommandInfo& command : getCommands())
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  text += "\nExamples:\n";
  for (const CommandInfo& command : getCommands())
    text += fmt::format("  {}\n", command.examples[0]);
  return text + "\nExit status: 0 no errors, 1 errors found, 2 invalid input, 3 no verdict.\n"
                "'clsim COMMAND --help' lists a command's options; 'clsim --version' gives the version.\n";
}

const CommandInfo& getCommand(const std::string& name) {
  ArgList names;
  for (const CommandInfo& command : getCommands())
    if (names.emplace_back(command.name) == name)
      return command;
  throw InputError(fmt::format("unknown command {}; {}", quote(name), suggestAlternatives(name, names)));
}

std::string renderHelpRow(const std::string& label, std::string_view help) {
  constexpr std::size_t kLabelWidth = 26;
  return fmt::format("  {:{}}{}{}\n", label, kLabelWidth,
                     label.size() < kLabelWidth ? "" : "\n" + std::string(kLabelWidth + 2, ' '), help);
}

std::string renderHelp(const CommandInfo& command, const CommandSyntax& syntax) {
  constexpr std::array kHeadings = {"Options",           "Launch",      "Build", "Arguments",
                                    "Device and checks", "Performance", "Output"};
  std::array<std::string, kHeadings.size()> sections{renderHelpRow("-h,--help", "Show this help")};
  for (const CommandSyntax::Option& option : syntax.getOptions())
    sections.at(static_cast<std::size_t>(option.topic)) +=
        renderHelpRow(fmt::format("{} {}", formatFlagName(option.name), option.valueName), option.help);
  std::string text =
      fmt::format("{}\n\nUsage: clsim {}{}\n{}", command.summary, command.name, syntax.formatSynopsis(),
                  syntax.operands.getOptions().empty() ? "" : "\nOperands:\n");
  for (const CommandSyntax::Option& operand : syntax.operands.getOptions())
    text += renderHelpRow(std::string(operand.name), operand.help);
  for (std::size_t index = 0; index < sections.size(); ++index)
    text += sections[index].empty() ? "" : fmt::format("\n{}:\n{}", kHeadings[index], sections[index]);
  text += "\nExamples:\n";
  for (const std::string_view line : command.examples)
    text += fmt::format("  {}\n", line);
  return text;
}

void setOperands(CommandSyntax& syntax, const ArgList& values) {
  const std::span operands = syntax.operands.getOptions();
  if (values.size() < operands.size())
    throw InputError(fmt::format("{} is missing{}", operands[values.size()].name, syntax.usageHint));
  if (values.size() > operands.size() && (operands.empty() || operands.back().arity != Arity::Repeated))
    throw InputError(
        fmt::format("unexpected argument {}{}", quote(values[operands.size()]), syntax.usageHint));
  for (std::size_t i = 0; i < values.size(); ++i) {
    operands[std::min(i, operands.size() - 1)].setValue(values[i]);
    syntax.outputs.protectExtension(values[i]);
  }
}

bool isHelpFlag(const std::string& arg) {
  return arg == "--help" || arg == "-h";
}

CommandResult runCommand(const ArgList& args, std::unique_ptr<Command>& command, CommandSyntax& syntax) {
  if (args.empty()) {
    printError(renderOverview());
    return {.gaps = {{GapKind::InvalidInput}}};
  }
  if (args[0] == "help" && args.size() > 1)
    return runCommand({args[1], "--help"}, command, syntax);
  if (isHelpFlag(args[0]) || args[0] == "help" || args[0] == "--version") {
    print(args[0] == "--version" ? "clsim " CLSIM_VERSION "\n" : renderOverview());
    return {};
  }
  const CommandInfo& selected = getCommand(args[0]);
  command = selected.create();
  command->declareOptions(syntax);
  if (std::any_of(args.begin(), std::ranges::find(args, "--"), isHelpFlag)) {
    print(renderHelp(selected, syntax));
    return {};
  }
  syntax.usageHint = fmt::format("\nSee 'clsim {} --help'.", selected.name);
  setOperands(syntax, syntax.parse(std::span(args).subspan(1)));
  return command->execute();
}

} // namespace

CommandResult runCommandLine(const ArgList& args) {
  std::unique_ptr<Command> command;
  CommandSyntax syntax;
  try {
    return runCommand(args, command, syntax);
  } catch (const std::exception& error) {
    CommandResult result = makeCommandResult(error);
    if (dynamic_cast<const CompileError*>(&error) != nullptr)
      printCompilerLog(error.what());
    else
      printErrorMessage(result.gaps[0].message);
    // Emit SARIF even on failure, so that a code-scanning service sees that nothing was checked.
    if (syntax.format != nullptr && *syntax.format == ReportFormat::Sarif)
      tryOutput(result, [&] { print(renderSarif(result)); });
    return result;
  }
}

} // namespace clsim::cli

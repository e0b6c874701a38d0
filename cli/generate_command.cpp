// Generates the man page and the shell completions from the commands' option declarations.
#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>

namespace clsim::cli {
namespace {

template <class Visitor>
void forEachCommand(const Visitor& visit) {
  for (const CommandInfo& command : getCommands()) {
    const std::unique_ptr<Command> instance = command.create();
    CommandSyntax syntax;
    instance->declareOptions(syntax);
    visit(command, syntax);
  }
}

std::string replaceAll(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text)
    result += c == from ? to : std::string_view(&c, 1);
  return result;
}

/// Returns the choices in `valueName` ("on|off") separated by spaces, or "" if it lists none.
std::string getChoices(std::string_view valueName) {
  return valueName.find('|') == std::string_view::npos ? "" : replaceAll(valueName, '|', " ");
}

std::string escapeRoff(std::string_view text) {
  return "\\&" + replaceAll(replaceAll(replaceAll(text, '\\', "\\e"), '-', "\\-"), '\'', "\\(aq");
}

std::string renderManEntry(const OptionInfo& flag, bool isOperand = false) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                     escapeRoff(isOperand ? std::string(flag.name) : formatFlagName(flag.name)),
                     escapeRoff(flag.valueName), escapeRoff(flag.help));
}

std::string renderManPage() {
  std::string page = ".TH CLSIM 1 \"\" \"clsim " CLSIM_VERSION R"("
.SH NAME
clsim \- simulate OpenCL kernels, and find their races and barrier bugs
.SH SYNOPSIS
\fBclsim\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
clsim runs OpenCL C on the CPU, under a schedule that you choose, and explains what is wrong with it.
Options take \fB\-\-name value\fR and \fB\-\-name=value\fR alike.
.SH COMMANDS
)";
  forEachCommand([&](const CommandInfo& command, const CommandSyntax& syntax) {
    page += fmt::format(".SS clsim {}{}\n{}.\n", command.name, escapeRoff(syntax.formatSynopsis()),
                        escapeRoff(command.summary));
    bool takesLaunchOptions = false;
    for (const OptionInfo& operand : syntax.operands.getOptions())
      page += renderManEntry(operand, true);
    for (const OptionInfo& flag : syntax.getOptions()) {
      const bool isLaunchOption = findLaunchOption(flag.name) != nullptr;
      takesLaunchOptions |= isLaunchOption;
      page += isLaunchOption ? "" : renderManEntry(flag);
    }
    if (takesLaunchOptions)
      page += fmt::format(".PP\n\\fBclsim {} \\-\\-help\\fR lists the launch options that apply.\n",
                          command.name);
    page += ".PP\n.EX\n";
    for (const std::string_view example : command.examples)
      page += escapeRoff(example) + "\n";
    page += ".EE\n";
  });
  page += ".SH LAUNCH OPTIONS\n";
  for (const LaunchOption& option : getLaunchOptions())
    page += renderManEntry(option);
  page += ".SH FINDINGS\n";
  for (const FindingKindInfo& kind : kFindingKinds)
    page += renderManEntry({.name = kind.name, .help = kind.summary}, true);
  return page + R"(.SH EXIT STATUS
0 if no error is found;
1 for an error finding, a failed test or a mismatch;
2 if the input is invalid;
3 if there is no verdict.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Disables colored output.
.SH SEE ALSO
The manual, in \fIshare/doc/clsim\fR under the installation prefix.
)";
}

std::string renderBashCompletion() {
  std::string names;
  std::string options;
  std::string values;
  forEachCommand([&](const CommandInfo& command, const CommandSyntax& syntax) {
    names += fmt::format("{} ", command.name);
    options += fmt::format("    {}) words='--help", command.name);
    for (const OptionInfo& flag : syntax.getOptions()) {
      options += " " + formatFlagName(flag.name);
      if (const std::string choices = getChoices(flag.valueName); !choices.empty())
        values += fmt::format("  '{} {}') words='{}' ;;\n", command.name, formatFlagName(flag.name), choices);
    }
    options += "' ;;\n";
  });
  return fmt::format(R"(_clsim() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  # Bash splits --name=value at the equals sign.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $word == = ]] && word=
  case "${{COMP_WORDS[1]}} $previous" in
{}  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _clsim clsim
)",
                     values, names, options);
}

std::string renderZshArgument(const OptionInfo& flag) {
  const std::string help = replaceAll(replaceAll(flag.help, '[', "\\["), ']', "\\]");
  if (flag.arity == Arity::Switch)
    return fmt::format("{}[{}]", formatFlagName(flag.name), help);
  const std::string choices = getChoices(flag.valueName);
  const bool isPath = flag.valueName == "FILE" || flag.valueName == "DIR";
  return fmt::format("{}{}{}[{}]:value:{}", flag.arity == Arity::Repeated ? "*" : "",
                     formatFlagName(flag.name), flag.name.size() == 1 ? "+" : "=", help,
                     !choices.empty() ? "(" + choices + ")"
                     : isPath         ? "_files"
                                      : " ");
}

std::string renderZshCompletion() {
  std::vector<std::string> names;
  std::string cases;
  forEachCommand([&](const CommandInfo& command, const CommandSyntax& syntax) {
    names.push_back(fmt::format("{}:{}", command.name, command.summary));
    std::vector<std::string> arguments{"--help[Show help]", "*:file:_files"};
    for (const OptionInfo& flag : syntax.getOptions())
      arguments.push_back(renderZshArgument(flag));
    cases += fmt::format("  {}) _arguments -S {} ;;\n", command.name, joinShellArgs(arguments));
  });
  return fmt::format(R"(#compdef clsim
if ((CURRENT == 2)); then
  local -a names=({})
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     joinShellArgs(names), cases);
}

class GenerateCommand : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.operands.add("WHAT", "", target_, "man, bash or zsh");
  }

  CommandResult execute() override {
    constexpr std::array kGenerators = {renderManPage, renderBashCompletion, renderZshCompletion};
    print(kGenerators[parseChoice(target_, "man|bash|zsh")]());
    return {};
  }

private:
  std::string target_;
};

const CommandRegistration<GenerateCommand> kGenerate("generate",
                                                     "Print the man page, or completions for bash or zsh", R"(
source <(clsim generate bash)
clsim generate man | man -l -)");

} // namespace
} // namespace clsim::cli

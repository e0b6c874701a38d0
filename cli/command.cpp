#include "cli/command.hpp"

#include <algorithm>

namespace clsim::cli {
namespace {

std::vector<CommandInfo>& getRegistry() {
  static std::vector<CommandInfo> entries;
  return entries;
}

/// Sorts the most used commands first, and the rest by name.
auto getSortKey(const CommandInfo& command) {
  const auto commonNames = split("run check explore explain replay test diff exec debug", " ");
  return std::pair(std::ranges::find(commonNames, command.name) - commonNames.begin(), command.name);
}

} // namespace

const std::vector<CommandInfo>& getCommands() {
  return getRegistry();
}

void addCommand(const CommandInfo& command) {
  getRegistry().insert(std::ranges::upper_bound(getRegistry(), getSortKey(command), {}, getSortKey), command);
}

std::string CommandSyntax::formatSynopsis() const {
  std::string text = getOptions().empty() ? "" : " [OPTIONS]";
  for (const Option& operand : operands.getOptions())
    text += " " + std::string(operand.name) + (operand.arity == Arity::Repeated ? "..." : "");
  return text;
}

} // namespace clsim::cli

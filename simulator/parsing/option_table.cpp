#include "simulator/parsing/option_table.hpp"

#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {

std::string formatFlagName(std::string_view name) {
  return fmt::format("{}{}", name.size() == 1 ? "-" : "--", name);
}

void OptionTable::add(std::string_view name, std::string_view valueName, Setter setValue,
                      std::string_view help, Arity arity) {
  add({name, valueName, topic, arity, help}, std::move(setValue));
}

void OptionTable::add(std::string_view name, std::string_view valueName, std::string& target,
                      std::string_view help) {
  add(name, valueName, [&target](const std::string& value) { target = value; }, help);
}

void OptionTable::add(std::string_view name, std::string_view valueName, std::uint64_t& target,
                      std::string_view help) {
  add(name, valueName, [&target](const std::string& value) { target = parseCount(value); }, help);
}

void OptionTable::add(std::string_view name, std::string_view valueName, std::vector<std::string>& target,
                      std::string_view help) {
  add(
      name, valueName, [&target](const std::string& value) { target.push_back(value); }, help,
      Arity::Repeated);
}

void OptionTable::addSwitch(std::string_view name, bool& target, std::string_view help) {
  add(name, "", [&target](const std::string& value) { target = parseSwitch(value); }, help, Arity::Switch);
}

void OptionTable::addOutput(std::string_view name, std::string& target, std::string_view help,
                            std::string_view allowedExtensions) {
  const auto setValue = [this, name, &target, allowedExtensions](const std::string& path) {
    target = resolvePath ? resolvePath(path) : path;
    outputs.add(formatFlagName(name), target, allowedExtensions);
  };
  add(name, "FILE", setValue, help);
}

const OptionTable::Option& OptionTable::getOption(std::string_view flag) const {
  std::vector<std::string> flags;
  for (const Option& option : options_)
    if (flags.emplace_back(formatFlagName(option.name)) == flag ||
        (flag.starts_with("--") && flag.substr(2) == option.name))
      return option;
  if (onUnknownOption)
    onUnknownOption(flag.substr(flag.starts_with("--") ? 2 : 1));
  throw InputError(fmt::format("there is no option {}; {}", quote(flag), suggestAlternatives(flag, flags)) +
                   usageHint);
}

std::vector<std::string> OptionTable::parse(std::span<const std::string> args) {
  std::vector<std::string> operands;
  for (auto arg = args.begin(); arg != args.end(); ++arg) {
    if (*arg == "--") {
      operands.insert(operands.end(), arg + 1, args.end());
      break;
    }
    if (arg->size() < 2 || !arg->starts_with('-')) {
      operands.push_back(*arg);
      continue;
    }
    const bool isLong = arg->starts_with("--");
    const std::size_t nameEnd = isLong ? std::min(arg->find('='), arg->size()) : 2;
    const Option& option = getOption(arg->substr(0, nameEnd));
    const bool hasValue = nameEnd < arg->size();
    if (!hasValue && option.arity != Arity::Switch && (arg + 1 == args.end() || arg[1].starts_with("--")))
      throw InputError(*arg + " needs a value" + usageHint);
    const std::string value = hasValue                        ? arg->substr(isLong ? nameEnd + 1 : nameEnd)
                              : option.arity == Arity::Switch ? "true"
                                                              : *++arg;
    withErrorContext(formatFlagName(option.name), [&] { option.setValue(value); });
  }
  return operands;
}

void OptionTable::parseOptions(std::span<const std::string> args) {
  if (const std::vector<std::string> operands = parse(args); !operands.empty())
    throw InputError(quote(operands[0]) + " is not an option");
}

} // namespace clsim

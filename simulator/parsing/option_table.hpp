#pragma once

// A table-driven parser for command-line options.

#include "simulator/io/output_files.hpp"

#include <cstdint>
#include <functional>
#include <span>

namespace clsim {

enum class Arity : std::uint8_t { Switch, Single, Repeated };

/// The category of an option. `--help` has a heading for each.
enum class OptionTopic : std::uint8_t {
  Command,     ///< Options of a single command.
  Launch,      ///< The kernel and its sizes.
  Build,       ///< Compiler options.
  Arguments,   ///< The kernel's inputs.
  Behavior,    ///< The simulated device, its schedule and the checks.
  Performance, ///< The engine and the thread count, which never change a result.
  Output,
};

struct OptionInfo {
  std::string_view name;      ///< Without dashes.
  std::string_view valueName; ///< "N", or the choices: "on|off".
  OptionTopic topic = OptionTopic::Command;
  Arity arity = Arity::Single;
  std::string_view help;
};

/// The options of a command line, of CLSIM_OPTIONS or of a stored file, and their parser.
class OptionTable {
public:
  /// `value` is "true" or "false" for a switch. It may throw InputError.
  using Setter = std::function<void(const std::string& value)>;
  struct Option : OptionInfo {
    Setter setValue;
  };

  void add(const OptionInfo& info, Setter setValue) { options_.push_back({info, std::move(setValue)}); }
  // These overloads use the current `topic`.
  void add(std::string_view name, std::string_view valueName, Setter setValue, std::string_view help,
           Arity arity = Arity::Single);
  void add(std::string_view name, std::string_view valueName, std::string& target, std::string_view help);
  void add(std::string_view name, std::string_view valueName, std::uint64_t& target, std::string_view help);
  void add(std::string_view name, std::string_view valueName, std::vector<std::string>& target,
           std::string_view help);
  void addSwitch(std::string_view name, bool& target, std::string_view help);
  /// An option that names a file to write. `allowedExtensions` is as in OutputFiles::add().
  void addOutput(std::string_view name, std::string& target, std::string_view help,
                 std::string_view allowedExtensions = {});

  void remove(std::string_view name) {
    std::erase_if(options_, [&](const Option& option) { return option.name == name; });
  }

  /// Applies `--name=value`, `--name value`, `--switch` and `-DNAME` in the order of `args`, and returns the
  /// other arguments, with all those after `--`. Throws InputError.
  std::vector<std::string> parse(std::span<const std::string> args);
  /// Like parse(), but rejects any argument that is not an option.
  void parseOptions(std::span<const std::string> args);

  [[nodiscard]] std::span<const Option> getOptions() const { return options_; }

  OptionTopic topic = OptionTopic::Command;
  OutputFiles outputs;
  std::string usageHint; ///< Appended to the error for an unknown option or a missing value.
  /// If set, this is called with the name of an unknown option, and may throw a more specific error.
  std::function<void(std::string_view)> onUnknownOption;
  /// If set, this maps the value of an output option to the path to write.
  std::function<std::string(const std::string&)> resolvePath;

private:
  [[nodiscard]] const Option& getOption(std::string_view flag) const;

  std::vector<Option> options_;
};

/// Returns `name` with its dashes: "--warp", "-D".
std::string formatFlagName(std::string_view name);

} // namespace clsim

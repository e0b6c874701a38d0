#pragma once

#include "clsim/error.hpp"
#include "core/scalar.hpp"
#include "core/text.hpp"

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Tokenizes command lines, parses numbers and keywords, and formats user input for messages. Parsers throw
/// InputError.
namespace clsim {

/// Returns the non-empty tokens between spaces, tabs and newlines.
std::vector<std::string_view> splitAtWhitespace(std::string_view text);
/// Splits `text` at whitespace as a shell does, with quotes and backslashes, but without expansion.
std::vector<std::string> splitShellArgs(std::string_view text);
/// Like splitShellArgs(), but a character constant inside an argument keeps its quotes, as in PoCL:
/// `-DC='a'`.
std::vector<std::string> splitBuildOptions(std::string_view text);
/// Returns one line that a shell, splitShellArgs() or splitBuildOptions() splits back into `args`.
std::string joinShellArgs(std::span<const std::string> args);

/// Returns `text` in single quotes for a message, truncated if it is long.
std::string quote(std::string_view text);
/// Returns "did you mean 'local'?" if one of many `choices` is close to `input`, else "the choices are 'a',
/// 'b' and 'c'".
std::string suggestAlternatives(std::string_view input, std::span<const std::string> choices);

/// Returns the index of the item of `items` that `getItemName` maps to `name`. If there is none, throws
/// InputError with `errorPrefix`, `name` and a suggestion.
template <class Items, class GetItemName = std::identity>
std::size_t getIndexByName(const Items& items, std::string_view name, const std::string& errorPrefix,
                           GetItemName getItemName = {}) {
  std::vector<std::string> names;
  for (const auto& item : items)
    if (names.emplace_back(std::invoke(getItemName, item)) == name)
      return names.size() - 1;
  throw InputError(errorPrefix + " " + quote(name) + "; " + suggestAlternatives(name, names));
}

/// Calls `action`, and prefixes `context` to the message of any InputError that it throws.
template <class Action>
decltype(auto) withErrorContext(const std::string& context, const Action& action) {
  try {
    return action();
  } catch (const CompileError&) {
    throw;
  } catch (const InputError& error) {
    throw InputError(context + ": " + error.what());
  }
}

/// Returns the index of `input` in `choices`, a list such as "on|off".
std::size_t parseChoice(std::string_view input, std::string_view choices);
std::uint64_t parseCount(std::string_view text, std::uint64_t minimum = 0,
                         std::uint64_t maximum = std::numeric_limits<std::uint64_t>::max());
bool parseSwitch(std::string_view text);
/// Returns the bits of `text` as a `scalar`. An integer must fit; a float is rounded, and may be `nan` or
/// `inf`.
Word parseScalar(std::string_view text, Scalar scalar);
double parseReal(std::string_view text);

/// One of `count` partitions of some work, written `I/N` with I from 1.
struct Shard {
  std::uint64_t index = 0; ///< From 0.
  std::uint64_t count = 1;

  [[nodiscard]] bool contains(std::uint64_t itemIndex) const { return itemIndex % count == index; }
};
Shard parseShard(std::string_view text);

} // namespace clsim

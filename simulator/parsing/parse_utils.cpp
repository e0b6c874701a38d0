#include "simulator/parsing/parse_utils.hpp"

#include "builtins/wide_integer.hpp"
#include "core/format.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Returns the Levenshtein distance.
std::size_t computeEditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t substitutionCost = diagonal + (character == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({substitutionCost, row[i] + 1, diagonal + 1});
    }
  }
  return row.back();
}

/// Returns the choice with the least edit distance to `input`, or null if none is close enough for a typo.
const std::string* findClosest(std::string_view input, std::span<const std::string> choices) {
  input = input.substr(0, 100);
  const std::string* closest = nullptr;
  std::size_t bestDistance = input.size() / 4 + 2;
  for (const std::string& choice : choices) {
    if (std::max(input.size(), choice.size()) - std::min(input.size(), choice.size()) >= bestDistance)
      continue;
    if (const std::size_t distance = computeEditDistance(input, choice); distance < bestDistance) {
      bestDistance = distance;
      closest = &choice;
    }
  }
  return closest;
}

/// A numeric literal, split into the sign, the base and the digits for std::from_chars.
struct NumericLiteral {
  bool isNegative = false;
  bool isHexadecimal = false;
  std::string_view digits;

  explicit NumericLiteral(std::string_view text) : digits(trim(text)) {
    isNegative = digits.starts_with('-');
    if (isNegative || digits.starts_with('+'))
      digits.remove_prefix(1);
    isHexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
    if (isHexadecimal)
      digits.remove_prefix(2);
    if (digits.starts_with('-'))
      digits = {};
  }

  template <class T, class Notation>
  std::errc read(T& value, Notation notation) const {
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value, notation);
    return stop == end ? error : std::errc::invalid_argument;
  }
};

template <class Real>
Real parseFloat(std::string_view text, std::string_view typeName) {
  NumericLiteral literal(text);
  std::string_view& digits = literal.digits;
  if (!literal.isHexadecimal && digits.ends_with('f') && digits.find('.') != std::string_view::npos)
    digits.remove_suffix(1);
  Real value{};
  const std::errc error =
      literal.read(value, literal.isHexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (error == std::errc::invalid_argument)
    throw InputError(quote(text) + " is not a number");
  const bool underflows = std::ranges::count(digits, '-') > 0;
  if (error != std::errc{} && !underflows)
    throw InputError(fmt::format("{} is too large for a {}", quote(text), typeName));
  return literal.isNegative ? -value : value;
}

/// Parses `text` into a type that covers every OpenCL integer. Returns nullopt if the magnitude exceeds 64
/// bits.
std::optional<__int128_t> parseInteger(std::string_view text) {
  const NumericLiteral literal(text);
  std::uint64_t magnitude = 0;
  const std::errc error = literal.read(magnitude, literal.isHexadecimal ? 16 : 10);
  if (error == std::errc::result_out_of_range)
    return std::nullopt;
  if (error == std::errc{})
    return literal.isNegative ? -__int128_t{magnitude} : __int128_t{magnitude};
  // Spreadsheets and numpy.savetxt write integers as 3.0 and 1e+06.
  const double doubleValue = parseReal(text);
  if (doubleValue != std::trunc(doubleValue))
    throw InputError(quote(text) + " is not an integer");
  if (std::abs(doubleValue) >= 0x1p64)
    return std::nullopt;
  if (std::abs(doubleValue) > 0x1p53)
    throw InputError(
        quote(text) +
        " may have been rounded: write an integer this large without a decimal point or an exponent");
  return static_cast<__int128_t>(doubleValue);
}

/// Returns the length of the character constant at the start of `text`, or 0.
std::size_t getCharacterConstantLength(std::string_view text) {
  constexpr std::size_t kMaxLength = 6;
  if (text.size() < 3 || text[0] != '\'')
    return 0;
  if (text[1] != '\\')
    return text[1] != '\'' && text[2] == '\'' ? 3 : 0;
  const std::size_t closeIndex = text.find('\'', 3);
  return closeIndex < kMaxLength ? closeIndex + 1 : 0;
}

std::vector<std::string> splitQuoted(std::string_view text, bool keepsCharacterConstants) {
  std::vector<std::string> args;
  bool isInArg = false;
  bool startsQuoted = false;
  char openQuote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (openQuote == 0 && kWhiteSpace.find(c) != std::string_view::npos) {
      isInArg = false;
      continue;
    }
    if (!std::exchange(isInArg, true)) {
      args.emplace_back();
      startsQuoted = c == '\'';
    }
    const std::size_t constantLength = keepsCharacterConstants && openQuote == 0 && !startsQuoted
                                           ? getCharacterConstantLength(text.substr(i))
                                           : 0;
    if (constantLength != 0) {
      args.back() += text.substr(i, constantLength);
      i += constantLength - 1;
      continue;
    }
    const bool isEscape =
        c == '\\' && i + 1 < text.size() &&
        (openQuote == 0 || (openQuote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (isEscape)
      args.back() += text[++i];
    else if (openQuote == 0 && (c == '"' || c == '\''))
      openQuote = c;
    else if (openQuote != 0 && c == openQuote)
      openQuote = 0;
    else
      args.back() += c;
  }
  if (openQuote != 0)
    throw InputError(fmt::format("a {} is never closed in {}", openQuote, quote(text)));
  return args;
}

} // namespace

std::vector<std::string_view> splitAtWhitespace(std::string_view text) {
  std::vector<std::string_view> tokens = split(text, " \t\n");
  std::erase(tokens, "");
  return tokens;
}

std::vector<std::string> splitShellArgs(std::string_view text) {
  return splitQuoted(text, false);
}

std::vector<std::string> splitBuildOptions(std::string_view text) {
  return splitQuoted(text, true);
}

std::string joinShellArgs(std::span<const std::string> args) {
  const auto isShellSafe = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(c)) != std::string::npos;
  };
  std::vector<std::string> quoted;
  for (const std::string& arg : args) {
    if (!arg.empty() && std::ranges::all_of(arg, isShellSafe)) {
      quoted.push_back(arg);
      continue;
    }
    std::string& text = quoted.emplace_back("'");
    for (const char c : arg)
      text += c == '\'' ? std::string("'\\''") : std::string(1, c);
    text += '\'';
  }
  return join(quoted, " ");
}

std::string quote(std::string_view text) {
  constexpr std::size_t kMaxLength = 60;
  std::string excerpt(text.substr(0, kMaxLength));
  std::ranges::replace(excerpt, '\0', ' '); // A NUL would truncate the exception's message.
  return fmt::format("'{}{}'", excerpt, text.size() > kMaxLength ? "..." : "");
}

std::string suggestAlternatives(std::string_view input, std::span<const std::string> choices) {
  if (choices.empty())
    return "there are none";
  if (choices.size() == 1)
    return fmt::format("the only one is '{}'", choices[0]);
  constexpr std::size_t kMaxListedChoices = 8;
  if (const std::string* closest = choices.size() > kMaxListedChoices ? findClosest(input, choices) : nullptr)
    return fmt::format("did you mean '{}'?", *closest);
  return "the choices are " + formatQuotedList(choices);
}

std::size_t parseChoice(std::string_view input, std::string_view choices) {
  return getIndexByName(split(choices, "|"), input, "there is no");
}

std::uint64_t parseCount(std::string_view text, std::uint64_t minimum, std::uint64_t maximum) {
  const std::optional<__int128_t> value = parseInteger(text);
  if (value ? *value < minimum : trim(text).starts_with('-'))
    throw InputError(fmt::format("{} is too small: the minimum is {}", quote(text), minimum));
  if (!value || *value > maximum)
    throw InputError(fmt::format("{} is too large: the maximum is {}", quote(text), maximum));
  return static_cast<std::uint64_t>(*value);
}

bool parseSwitch(std::string_view text) {
  if (text == "true" || text == "True")
    return true;
  if (text == "false" || text == "False")
    return false;
  throw InputError(quote(text) + " is neither 'true' nor 'false'");
}

double parseReal(std::string_view text) {
  return parseFloat<double>(text, "double");
}

Word parseScalar(std::string_view text, Scalar scalar) {
  const ScalarInfo& type = getScalarInfo(scalar);
  if (scalar == Scalar::Double)
    return toWord(parseReal(text));
  if (scalar == Scalar::Float)
    return toWord(parseFloat<float>(text, type.name));
  if (scalar == Scalar::Half) {
    const double doubleValue = parseReal(text);
    const auto half = static_cast<_Float16>(doubleValue);
    if (std::isfinite(doubleValue) && !std::isfinite(static_cast<float>(half)))
      throw InputError(quote(text) + " is too large for a half");
    return toWord(half);
  }
  const Word mask = makeByteMask(type.bytes);
  const auto maximum = static_cast<Word>(getMaxValue(scalar));
  const auto minimum = static_cast<std::int64_t>(getMinValue(scalar));
  const std::optional<__int128_t> value = parseInteger(text);
  // A hexadecimal literal may give the bit pattern of a negative value.
  if (!value || *value < minimum || *value > (NumericLiteral(text).isHexadecimal ? mask : maximum))
    throw InputError(fmt::format("{} does not fit in '{}', which holds {} to {}", quote(text), type.name,
                                 minimum, maximum));
  return static_cast<Word>(*value) & mask;
}

Shard parseShard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "/");
  if (parts.size() != 2)
    throw InputError(quote(text) + " is not a shard: write 2/4 for the second of four");
  const std::uint64_t count = parseCount(parts[1], 1);
  return {parseCount(parts[0], 1, count) - 1, count};
}

} // namespace clsim

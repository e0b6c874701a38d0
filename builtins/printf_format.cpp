#include "builtins/printf_format.hpp"

#include "builtins/floating_point.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdio>

namespace clsim {
namespace {

/// A parsed conversion specification: %[flags][width][.precision][vN][length]letter
struct Conversion {
  std::string_view flags;
  int width = 0;
  int precision = -1;
  int laneCount = 1;
  std::string_view length;
  char letter = '\0';

  [[nodiscard]] bool isOneOf(std::string_view letters) const {
    return letters.find(letter) != std::string::npos;
  }
};

std::string_view consumeAnyOf(std::string_view& text, std::string_view characters) {
  const std::string_view prefix = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(prefix.size());
  return prefix;
}

bool consumeCharacter(std::string_view& text, char character) {
  const bool found = text.starts_with(character);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

/// Parses and removes the leading digits of `text`. Returns 0 if there are none, and a value above
/// kMaxPrintfField if the number overflows.
int consumeNumber(std::string_view& text) {
  const std::string_view digits = consumeAnyOf(text, "0123456789");
  int number = digits.empty() ? 0 : kMaxPrintfField + 1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

Conversion consumeConversion(std::string_view& text) {
  Conversion conversion;
  conversion.flags = consumeAnyOf(text, "-+ #0");
  conversion.width = consumeNumber(text);
  if (consumeCharacter(text, '.'))
    conversion.precision = consumeNumber(text);
  if (consumeCharacter(text, 'v'))
    conversion.laneCount = consumeNumber(text);
  conversion.length = consumeAnyOf(text, "hlzt");
  if (!text.empty()) {
    conversion.letter = text.front();
    text.remove_prefix(1);
  }
  return conversion;
}

bool acceptsArgument(const Conversion& conversion, ArgumentShape shape) {
  if (std::max(conversion.width, conversion.precision) > kMaxPrintfField ||
      conversion.laneCount != shape.laneCount)
    return false;
  if (shape.isPointer)
    return conversion.isOneOf("spdiouxX");
  return conversion.isOneOf(getScalarInfo(shape.scalar).isFloat ? "aAeEfFgG" : "cdiouxX");
}

unsigned getIntegerBytes(const Conversion& conversion, ArgumentShape shape) {
  const std::string_view length = conversion.length;
  const unsigned requested = length == "hh"                     ? 1
                             : length == "h"                    ? 2
                             : length == "hl" || length.empty() ? 4
                                                                : 8;
  return std::min(requested, getScalarInfo(shape.scalar).bytes);
}

template <class Value>
void appendWithSnprintf(std::string& output, const Conversion& conversion, const std::string& suffix,
                        Value value) {
  // The host program may have chosen a locale with a decimal comma.
  static const locale_t cLocale = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t previous = uselocale(cLocale);
  const std::string format = "%" + std::string(conversion.flags) + "*.*" + suffix;
  const auto print = [&](char* text, std::size_t size) {
    return static_cast<std::size_t>(
        std::snprintf(text, size, format.c_str(), conversion.width, conversion.precision, value));
  };
  const std::size_t start = output.size();
  const std::size_t size = print(nullptr, 0);
  output.resize(start + size);
  print(&output[start], size + 1);
  uselocale(previous);
}

void appendLane(std::string& output, const Conversion& conversion, ArgumentShape shape, Word bits,
                const PrintfArguments& arguments) {
  const std::string letter(1, conversion.letter);
  const unsigned bytes = getIntegerBytes(conversion, shape);
  if (conversion.letter == 's')
    appendWithSnprintf(output, conversion, letter, arguments.readString(bits).c_str());
  else if (conversion.letter == 'c')
    appendWithSnprintf(output, conversion, letter, fromWord<int>(bits));
  else if (conversion.letter == 'p')
    appendWithSnprintf(output, {"#", conversion.width}, "jx", std::uintmax_t{bits});
  else if (conversion.isOneOf("di"))
    appendWithSnprintf(output, conversion, "j" + letter, std::intmax_t{signExtend(bits, bytes)});
  else if (conversion.isOneOf("ouxX"))
    appendWithSnprintf(output, conversion, "j" + letter, std::uintmax_t{bits & makeByteMask(bytes)});
  else
    appendWithSnprintf(output, conversion, letter, decodeFloat(shape.scalar, bits));
}

} // namespace

void truncatePrintfOutput(std::string& printed) {
  if (printed.size() <= kMaxPrintedBytes)
    return;
  printed.resize(kMaxPrintedBytes);
  printed +=
      fmt::format("\n[clsim: the rest is dropped; one launch may print {} MiB]\n", kMaxPrintedBytes >> 20U);
}

bool formatPrintf(std::string& output, std::string_view format, const PrintfArguments& arguments) {
  std::span<const ArgumentShape> shapes = arguments.shapes;
  std::span<const Word> lanes = arguments.lanes;
  bool isValid = true;
  for (std::size_t percent = 0; (percent = format.find('%')) != std::string::npos;) {
    output += format.substr(0, percent);
    const std::string_view specification = format.substr(percent);
    format = specification.substr(1);
    const Conversion conversion = consumeConversion(format);
    if (conversion.letter == '%') {
      output += '%';
      continue;
    }
    if (shapes.empty() || !acceptsArgument(conversion, shapes.front())) {
      output += specification.substr(0, specification.size() - format.size());
      isValid = false;
    } else {
      for (unsigned lane = 0; lane < shapes.front().laneCount; ++lane) {
        output += lane == 0 ? "" : ",";
        appendLane(output, conversion, shapes.front(), lanes[lane], arguments);
      }
    }
    if (!shapes.empty()) {
      lanes = lanes.subspan(shapes.front().laneCount);
      shapes = shapes.subspan(1);
    }
  }
  output += format;
  return isValid;
}

} // namespace clsim

#include "simulator/request/sim_file.hpp"

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

namespace clsim {
namespace {

using Tokens = std::vector<std::string_view>;

/// The attributes in a parameter's `<...>` header.
struct ParameterHeader {
  std::uint64_t size = 0;
  Scalar scalar = Scalar::UChar;
  std::string_view fill;
  std::string_view range;
  std::set<std::string_view> keys; ///< The names of all its attributes.

  [[nodiscard]] std::string formatLiteral(std::string_view text) const {
    const bool needsHexPrefix = keys.contains("hex") && !getScalarInfo(scalar).isFloat &&
                                text.find_first_of("xX-") == std::string_view::npos;
    return fmt::format("{}{}", needsHexPrefix ? "0x" : "", text);
  }
};

ParameterHeader parseHeader(std::string_view text, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::Image || parameter.kind == Parameter::Kind::Sampler)
    throw InputError("a .sim file cannot describe an image or a sampler");
  ParameterHeader header{.scalar = parameter.type->scalar};
  std::optional<std::uint64_t> size;
  for (const std::string_view token : splitAtWhitespace(text)) {
    const std::size_t equalsIndex = token.find('=');
    const std::string_view value = token.substr(equalsIndex + 1);
    if (const TypeRef type = findType(token); type && type->kind == DataType::Kind::Scalar) {
      header.scalar = type->scalar;
      continue;
    }
    const std::string_view key = token.substr(0, equalsIndex);
    parseChoice(key, "size|fill|range|noinit|null|ro|wo|hex|dump");
    if (key == "size")
      size = parseCount(
          value,
          parameter.kind == Parameter::Kind::Pointer && parameter.space != AddressSpace::Local ? 0 : 1);
    if (key == "fill" || key == "range")
      (key == "fill" ? header.fill : header.range) = value;
    header.keys.insert(key);
  }
  if (!size && !header.keys.contains("null"))
    throw InputError("its header needs size=BYTES");
  header.size = size.value_or(0);
  return header;
}

std::string formatRangeValue(const ParameterHeader& header, std::uint64_t count) {
  const Tokens parts = split(header.range, ":");
  if (parts.size() != 3)
    throw InputError(quote(header.range) + " is not START:STEP:END");
  const std::string start = header.formatLiteral(parts[0]);
  const std::string step = header.formatLiteral(parts[1]);
  const double steps = (parseReal(header.formatLiteral(parts[2])) - parseReal(start)) / parseReal(step);
  // A step such as 0.1 is not exact, and must not lose the last value.
  if (const double length = std::floor(steps + 1e-6) + 1; length != static_cast<double>(count))
    throw InputError(fmt::format("range={} gives {} values, but size={} holds {}", header.range, length,
                                 header.size, count));
  return fmt::format("range:{}:{}:{}", count, start, step);
}

std::string formatArgumentValue(const ParameterHeader& header, const Tokens& literals,
                                const Parameter& parameter) {
  const bool isLocal = parameter.space == AddressSpace::Local;
  const bool isGenerated = header.keys.contains("null") || header.keys.contains("noinit") || isLocal ||
                           !header.fill.empty() || !header.range.empty();
  if (isGenerated && !literals.empty())
    throw InputError(
        fmt::format("its header already specifies its values, but {} follows", quote(literals[0])));
  if (header.keys.contains("null"))
    return "null";
  if (isLocal)
    return fmt::format("uchar:local:{}", header.size);

  const ScalarInfo& type = getScalarInfo(header.scalar);
  if (header.size % type.bytes != 0)
    throw InputError(fmt::format("size={} is not a multiple of the size of '{}'", header.size, type.name));
  const std::uint64_t count = header.size / type.bytes;
  if (count == 0 && literals.empty())
    return fmt::format("{}:empty", type.name);
  if (header.keys.contains("noinit"))
    return fmt::format("{}:uninit:{}", type.name, count);
  if (!header.fill.empty())
    return fmt::format("{}:fill:{}:{}", type.name, count, header.formatLiteral(header.fill));
  if (!header.range.empty())
    return fmt::format("{}:{}", type.name, formatRangeValue(header, count));
  if (literals.size() != count)
    throw InputError(fmt::format("size={} holds {} of '{}', but {} follow", header.size, count, type.name,
                                 literals.size()));
  std::vector<std::string> numbers;
  for (const std::string_view token : literals)
    numbers.push_back(header.formatLiteral(token));
  return fmt::format("{}:{}", type.name, join(numbers, ","));
}

void convertParameter(LaunchRequest& request, const Parameter& parameter, std::string_view section) {
  const std::size_t closeIndex = section.find('>');
  if (closeIndex == std::string_view::npos)
    throw InputError("its '<' is never closed");
  const ParameterHeader header = parseHeader(section.substr(0, closeIndex), parameter);
  const std::string value =
      formatArgumentValue(header, splitAtWhitespace(section.substr(closeIndex + 1)), parameter);
  if (request.findValue(parameter.name) == nullptr)
    request.values.emplace_back(parameter.name, value);
  if (header.keys.contains("null") || parameter.kind != Parameter::Kind::Pointer ||
      parameter.space == AddressSpace::Local)
    return;
  if (header.keys.contains("ro"))
    request.readOnly.push_back(parameter.name);
  if (header.keys.contains("wo"))
    request.writeOnly.push_back(parameter.name);
  if (header.keys.contains("hex"))
    request.showAs.push_back(parameter.name + "=hex");
  if (header.keys.contains("dump"))
    (request.dumpedBuffers ? *request.dumpedBuffers : request.dumpedBuffers.emplace())
        .push_back(parameter.name);
}

} // namespace

LaunchRequest parseSimFile(std::string_view text, const std::string& path) {
  std::string strippedText;
  for (const std::string_view line : splitLines(text))
    strippedText.append(line.substr(0, line.find('#'))).append("\n");
  const std::size_t firstHeader = std::min(strippedText.find('<'), strippedText.size());
  const Tokens tokens = splitAtWhitespace(std::string_view(strippedText).substr(0, firstHeader));

  return withErrorContext(path, [&] {
    if (tokens.size() != 8)
      throw InputError(
          fmt::format("a .sim file starts with 8 fields (a file, a kernel, three global sizes and "
                      "three local sizes), but this has {}",
                      tokens.size()));
    std::string source(tokens[0]);
    if (!fileExists(source))
      source = joinPath(getParentDirectory(path), source);
    LaunchRequest request{.units = {{.fileName = source, .text = readTextFile(source)}},
                          .kernel = std::string(tokens[1]),
                          .simArguments = strippedText.substr(firstHeader) + "\n", // Never empty.
                          .file = path};
    for (std::size_t d = 0; d < 3; ++d) {
      request.global.push_back(parseCount(tokens[2 + d], 1));
      request.local.push_back(parseCount(tokens[5 + d], 1));
    }
    while (request.global.size() > 1 && request.global.back() == 1 && request.local.back() == 1) {
      request.global.pop_back();
      request.local.pop_back();
    }
    return request;
  });
}

void convertSimArguments(LaunchRequest& request, const KernelSignature& kernel) {
  const std::string text = std::exchange(request.simArguments, {});
  if (text.empty())
    return;
  Tokens sections = split(text, "<");
  sections.erase(sections.begin());
  if (sections.size() != kernel.parameters.size())
    throw InputError(fmt::format("{}: the kernel '{}' has {} parameters, but the file describes {}",
                                 request.file, kernel.name, kernel.parameters.size(), sections.size()));
  for (std::size_t i = 0; i < sections.size(); ++i)
    withErrorContext(fmt::format("{}: parameter '{}'", request.file, kernel.parameters[i].name),
                     [&] { convertParameter(request, kernel.parameters[i], sections[i]); });
}

} // namespace clsim

#include "features/search/observed_values.hpp"

#include "clsim/error.hpp"
#include "features/search/schedule_runner.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Returns half a unit in the last printed digit if `text` looks like `%f`, `%g` or `%e` output, and
/// otherwise 0.
double getRoundingTolerance(std::string_view text) {
  constexpr int kPrintedDigits = 6;
  const std::size_t exponentIndex = text.find_first_of("eE");
  const std::string_view digits = text.substr(0, exponentIndex);
  const std::size_t pointIndex = digits.find('.');
  if (pointIndex == std::string_view::npos || text.find_first_of("xX") != std::string_view::npos)
    return 0;
  const std::string_view significantDigits =
      digits.substr(std::min(digits.find_first_of("123456789"), digits.size()));
  const auto isDigit = [](char character) { return character >= '0' && character <= '9'; };
  const auto decimalCount = std::ranges::count_if(digits.substr(pointIndex), isDigit);
  if (decimalCount != kPrintedDigits && std::ranges::count_if(significantDigits, isDigit) != kPrintedDigits)
    return 0;
  return parseReal(fmt::format("0.{}5{}", std::string(decimalCount, '0'), text.substr(digits.size())));
}

ExpectedValue parseObservedValue(std::string_view text, Scalar scalar) {
  if (text == "*")
    return {};
  if (text == "?")
    return {ScalarValue{.scalar = scalar, .poison = true}};
  return {ScalarValue{scalar, parseScalar(text, scalar)},
          getScalarInfo(scalar).isFloat ? getRoundingTolerance(text) : 0};
}

/// Splits a list separated by commas, white space or both, and optionally enclosed in brackets.
std::vector<std::string_view> splitValues(std::string_view list) {
  list = trim(list);
  if (list.starts_with('[') && list.ends_with(']'))
    list = trim(list.substr(1, list.size() - 2));
  if (list.ends_with(','))
    list.remove_suffix(1);
  std::vector<std::string_view> values;
  for (const std::string_view piece : split(list, ",")) {
    if (piece.empty())
      throw InputError("a value is missing; write '*' for one that may be anything");
    for (const std::string_view token : split(piece, " \t\r\n"))
      if (!token.empty())
        values.push_back(token);
  }
  return values;
}

} // namespace

BufferView ObservedBuffer::findView(std::span<const BufferView> buffers) const {
  BufferView buffer = buffers[getBufferIndex(buffers, name)];
  if (buffer.type != type) {
    buffer.type = type;
    buffer.parts = getComponents(*type);
  }
  return buffer;
}

ObservedBuffer toObservedBuffer(const BufferView& deviceResult) {
  ObservedBuffer observed{deviceResult.name, deviceResult.type};
  for (std::uint64_t index = 0; index < deviceResult.size(); ++index)
    observed.values.push_back(deviceResult[index].poison ? ExpectedValue()
                                                         : ExpectedValue{deviceResult[index]});
  return observed;
}

ObservedBuffer parseObservedBuffer(std::string_view text, std::span<const BufferView> buffers) {
  const std::size_t equalsIndex = text.find('=');
  if (equalsIndex == std::string_view::npos)
    throw InputError(fmt::format("{} is not NAME=VALUES, as in 'total=0,1,*,3'", quote(text)));
  const BufferView& buffer = buffers[getBufferIndex(buffers, trim(text.substr(0, equalsIndex)))];
  ObservedBuffer observed{buffer.name, buffer.type};
  std::string list(trim(text.substr(equalsIndex + 1)));
  if (list.starts_with('@'))
    list = readTextFile(list.substr(1));
  for (const std::string_view value : splitValues(list))
    observed.values.push_back(
        parseObservedValue(value, buffer.parts[observed.values.size() % buffer.parts.size()].scalar));
  return observed;
}

Comparison compareWithObserved(const SearchRun& searchRun, std::span<const ObservedBuffer> observed) {
  Comparison result{{.isIncomplete = searchRun.result.status != RunStatus::Completed}};
  const std::vector<BufferView> buffers = searchRun.getBuffers();
  for (const ObservedBuffer& observedBuffer : observed) {
    const BufferView& buffer = result.buffers.emplace_back(observedBuffer.findView(buffers));
    for (std::uint64_t index = 0; index < observedBuffer.values.size(); ++index) {
      const ExpectedValue::MatchKind match = observedBuffer.values[index].compareWith(buffer[index]);
      if (match == ExpectedValue::MatchKind::Exact)
        continue;
      ++(match == ExpectedValue::MatchKind::Mismatch ? result.distance.mismatchCount
                                                     : result.distance.uninitializedCount);
      result.mismatches.push_back({result.buffers.size() - 1, index, &observedBuffer.values[index], match});
    }
  }
  if (searchRun.isInterrupted())
    result.distance = kMaxDistance;
  return result;
}

} // namespace clsim

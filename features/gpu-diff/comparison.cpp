#include "features/gpu-diff/comparison.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

namespace clsim {
namespace {

struct FloatLimits {
  int fractionBits;
  double flushThreshold;     ///< A device may flush smaller magnitudes to zero.
  std::uint64_t defaultUlps; ///< The specification allows 16 ULP for one `pow`, and errors accumulate.

  [[nodiscard]] double getEpsilon() const { return std::ldexp(1.0, -fractionBits); }
};

FloatLimits getFloatLimits(Scalar scalar) {
  if (scalar == Scalar::Half)
    return {10, 0x1p-14, 4};
  return scalar == Scalar::Float ? FloatLimits{23, 0x1p-126, 64} : FloatLimits{52, 0, 64};
}

/// The specification bounds `half_*` and relaxed math at 8192 ULP of a float, which leaves ten accurate bits.
constexpr int kRelaxedBits = 10;

ResolvedTolerance resolveTolerance(Scalar scalar, double magnitude, const FloatTolerance& tolerance) {
  if (tolerance.ulps)
    return {scalar, *tolerance.ulps, tolerance.absolute.value_or(0)};
  const FloatLimits limits = getFloatLimits(scalar);
  std::uint64_t ulps = limits.defaultUlps;
  if (tolerance.relaxedMath)
    ulps = std::max(ulps, std::uint64_t{1} << (limits.fractionBits - kRelaxedBits));
  if (tolerance.absolute)
    return {scalar, ulps, *tolerance.absolute};
  // A sum that is near zero keeps the absolute error of its terms, whose magnitude is about that of the other
  // values in the buffer.
  const double relative = static_cast<double>(ulps) * limits.getEpsilon();
  // This is capped below, because small integers also look like the result of cancellation.
  const double cancellation =
      static_cast<double>(limits.defaultUlps) * limits.getEpsilon() * tolerance.inputScale;
  return {scalar, ulps, std::max(relative * magnitude, limits.flushThreshold),
          std::min(cancellation, 0x1p-10)};
}

/// Returns the value of the lowest set significand bit of `value`. The difference of two nearly equal floats
/// is a small multiple of their ULP, which distinguishes `sin(x) - x` from a value that is merely small.
double getLowestSetBitValue(double value) {
  if (value == 0)
    return std::numeric_limits<double>::infinity();
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(digits));
}

/// Returns whether `buffer` is an image with normalized texels. Devices convert to those with their own
/// rounding error, and filter them with reduced precision.
bool isNormalized(const BufferView& buffer) {
  return buffer.image && buffer.image->format.type <= ChannelType::UnormInt16;
}

/// Returns the absolute difference, or infinity if that is NaN.
double computeDistance(const ScalarValue& left, const ScalarValue& right) {
  const double difference = std::abs(left.real() - right.real());
  return std::isnan(difference) ? std::numeric_limits<double>::infinity() : difference;
}

std::vector<std::string> getSortedLines(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    lines.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  std::ranges::sort(lines);
  return lines;
}

struct PrintedFloat {
  double value = 0;
  double lastDigitValue = 0;
  std::size_t length = 0;
};

/// Parses the number at the start of `text`; nullopt unless it has a decimal point.
std::optional<PrintedFloat> parseLeadingFloat(std::string_view text) {
  PrintedFloat number;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number.value);
  const std::string_view digits(text.data(), end);
  const std::size_t pointIndex = digits.find('.');
  if (error != std::errc() || pointIndex == std::string_view::npos)
    return std::nullopt;
  const std::size_t exponentIndex = std::min(digits.find_first_of("eE"), digits.size());
  const int exponent =
      exponentIndex < digits.size() ? std::stoi(std::string(digits.substr(exponentIndex + 1, 5))) : 0;
  number.lastDigitValue = std::pow(10.0, exponent - static_cast<int>(exponentIndex - pointIndex - 1));
  number.length = digits.size();
  return number;
}

/// Returns whether two printed floats match. Any small difference can change the last printed digit, which is
/// tolerated only if enough digits were printed.
bool isWithinTolerance(const PrintedFloat& left, const PrintedFloat& right,
                       const ResolvedTolerance& resolved) {
  const double roundingError =
      right.lastDigitValue < 1e-3 * std::max(std::abs(right.value), 1.0) ? 1.5 * right.lastDigitValue : 0;
  return std::abs(left.value - right.value) <= resolved.getMaxAbsoluteError(right.value) + roundingError;
}

bool equalsWithinTolerance(std::string_view left, std::string_view right, const ResolvedTolerance& resolved) {
  while (!left.empty() && !right.empty()) {
    const std::optional<PrintedFloat> a = parseLeadingFloat(left);
    const std::optional<PrintedFloat> b = parseLeadingFloat(right);
    const bool areBothFloats = a && b;
    if (areBothFloats ? !isWithinTolerance(*a, *b, resolved) : left.front() != right.front())
      return false;
    left.remove_prefix(areBothFloats ? a->length : 1);
    right.remove_prefix(areBothFloats ? b->length : 1);
  }
  return left.empty() && right.empty();
}

} // namespace

bool ResolvedTolerance::accepts(const ScalarValue& device, const ScalarValue& simulated) const {
  const double left = device.real();
  const double right = simulated.real();
  if (!std::isfinite(left) || !std::isfinite(right))
    return left == right || (std::isnan(left) && std::isnan(right));
  const double difference = std::abs(left - right);
  const auto ulpMultiplier = static_cast<double>(getFloatLimits(scalar).defaultUlps);
  return computeUlpDistance(device, simulated) <= ulps || difference <= absolute ||
         (difference <= cancellation &&
          std::min(getLowestSetBitValue(left), getLowestSetBitValue(right)) * ulpMultiplier * ulpMultiplier >=
              cancellation);
}

double ResolvedTolerance::getMaxAbsoluteError(double value) const {
  return std::max(absolute,
                  static_cast<double>(ulps) * getFloatLimits(scalar).getEpsilon() * std::abs(value));
}

const ResolvedTolerance* BufferComparison::findTolerance(Scalar scalar) const {
  const auto found = std::ranges::find(tolerances, scalar, &ResolvedTolerance::scalar);
  return found == tolerances.end() ? nullptr : &*found;
}

std::uint64_t computeUlpDistance(const ScalarValue& left, const ScalarValue& right) {
  const Word sign = Word{1} << (8 * getScalarInfo(left.scalar).bytes - 1);
  const Word a = left.bits & ~sign;
  const Word b = right.bits & ~sign;
  return ((left.bits ^ right.bits) & sign) != 0 ? a + b : std::max(a, b) - std::min(a, b);
}

double computeTypicalMagnitude(const BufferView& buffer) {
  constexpr std::uint64_t kSampleCount = 1U << 16U;
  // An odd stride, so that the samples do not all come from one vector lane.
  const std::uint64_t stride = (buffer.size() / kSampleCount) | 1U;
  std::vector<double> magnitudes;
  for (std::uint64_t index = 0; index < buffer.size(); index += stride)
    if (const ScalarValue number = buffer[index];
        getScalarInfo(number.scalar).isFloat && !number.poison && std::isnormal(number.real()))
      magnitudes.push_back(std::abs(number.real()));
  std::ranges::sort(magnitudes);
  magnitudes.erase(std::unique(magnitudes.begin(), magnitudes.end()), magnitudes.end());
  return magnitudes.empty() ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
}

BufferComparison compareBuffers(BufferView device, BufferView simulated, const FloatTolerance& tolerance) {
  BufferComparison result{.device = std::move(device), .simulated = std::move(simulated)};
  const double magnitude = computeTypicalMagnitude(result.simulated);
  for (const Component& part : result.simulated.parts)
    if (getScalarInfo(part.scalar).isFloat && result.findTolerance(part.scalar) == nullptr)
      result.tolerances.push_back(resolveTolerance(part.scalar, magnitude, tolerance));
  const bool allowsOffByOne = isNormalized(result.simulated) && !tolerance.ulps;

  double maxDistance = -1;
  for (std::uint64_t index = 0; index < result.simulated.size(); ++index) {
    const ScalarValue simulatedValue = result.simulated[index];
    const ScalarValue deviceValue = result.device[index];
    result.maskedCount += simulatedValue.poison ? 1 : 0;
    if (simulatedValue.poison || simulatedValue.bits == deviceValue.bits)
      continue;
    const ResolvedTolerance* resolved = result.findTolerance(simulatedValue.scalar);
    if (resolved != nullptr ? resolved->accepts(deviceValue, simulatedValue)
                            : allowsOffByOne && computeDistance(deviceValue, simulatedValue) <= 1) {
      if (std::isnan(simulatedValue.real()))
        continue;
      ++result.roundedCount;
      result.maxRoundedUlps = std::max(
          result.maxRoundedUlps, resolved != nullptr ? computeUlpDistance(deviceValue, simulatedValue) : 1);
      continue;
    }
    result.mismatchIndices.push_back(index);
    result.hasIntegerMismatch |= resolved == nullptr;
    if (computeDistance(deviceValue, simulatedValue) > maxDistance) {
      maxDistance = computeDistance(deviceValue, simulatedValue);
      result.worstIndex = index;
    }
  }
  return result;
}

PrintedComparison comparePrinted(std::string_view device, std::string_view simulated,
                                 const FloatTolerance& tolerance) {
  const std::vector<std::string> deviceLines = getSortedLines(device);
  const std::vector<std::string> simulatedLines = getSortedLines(simulated);
  PrintedComparison unmatched;
  std::ranges::set_difference(deviceLines, simulatedLines, std::back_inserter(unmatched.onlyDevice));
  std::ranges::set_difference(simulatedLines, deviceLines, std::back_inserter(unmatched.onlySimulated));
  if (unmatched.onlyDevice.size() != unmatched.onlySimulated.size() || tolerance.ulps == 0U)
    return unmatched;

  const ResolvedTolerance resolved = resolveTolerance(Scalar::Float, 0, tolerance);
  PrintedComparison result;
  for (std::size_t line = 0; line < unmatched.onlyDevice.size(); ++line) {
    if (!equalsWithinTolerance(unmatched.onlyDevice[line], unmatched.onlySimulated[line], resolved)) {
      result.onlyDevice.push_back(unmatched.onlyDevice[line]);
      result.onlySimulated.push_back(unmatched.onlySimulated[line]);
    }
  }
  return result;
}

} // namespace clsim

#include "features/gpu-diff/render.hpp"

#include "core/format.hpp"
#include "features/gpu-diff/pattern.hpp"
#include "features/search/render.hpp"
#include "simulator/report/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace clsim {
namespace {

constexpr std::size_t kMaxExampleCount = 5;

template <class T>
std::span<const T> getExamples(const std::vector<T>& values) {
  return std::span(values).first(std::min(values.size(), kMaxExampleCount));
}

std::string_view toString(MismatchCause cause) {
  constexpr std::array<std::string_view, 5> kNames = {"", "findings", "schedule", "contraction",
                                                      "unexplained"};
  return kNames.at(static_cast<std::size_t>(cause));
}

std::string describeDevice(const DeviceInfo& device) {
  return fmt::format("{} ({}, driver {})", device.name, device.platform, device.driver);
}

std::string describeDifference(const BufferComparison& buffer, std::uint64_t index) {
  const ScalarValue device = buffer.device[index];
  const ScalarValue simulated = buffer.simulated[index];
  std::string text =
      fmt::format("{} is {} on the device, {} in clsim", buffer.simulated.getComponentName(index),
                  formatNumber(device), formatNumber(simulated));
  constexpr std::uint64_t kMaxReportedUlps = 1'000'000;
  if (getScalarInfo(device.scalar).isFloat && std::isfinite(device.real() - simulated.real()))
    if (const std::uint64_t ulps = computeUlpDistance(device, simulated); ulps < kMaxReportedUlps)
      text += fmt::format(" ({} ULP)", ulps);
  return text;
}

std::string formatSummaryLine(const BufferComparison& buffer) {
  const std::uint64_t comparedCount = buffer.simulated.size() - buffer.maskedCount;
  std::string text = buffer.simulated.name + ": ";
  if (!buffer.mismatchIndices.empty())
    text += fmt::format("{} of {} {}", buffer.mismatchIndices.size(), formatCount(comparedCount, "value"),
                        buffer.mismatchIndices.size() == 1 ? "differs" : "differ");
  else if (buffer.roundedCount > 0)
    text += fmt::format("{} of {} equal, {} within rounding", comparedCount - buffer.roundedCount,
                        formatCount(comparedCount, "value"), buffer.roundedCount);
  else
    text += fmt::format("{} equal", formatCount(comparedCount, "value"));
  if (buffer.maskedCount > 0)
    text += fmt::format("; {} masked, because {} uninitialized", buffer.maskedCount,
                        buffer.maskedCount == 1 ? "it is" : "they are");
  return text + "\n";
}

std::string describeComparison(const BufferComparison& buffer, const NDRange& range) {
  std::string text = formatSummaryLine(buffer);
  if (buffer.mismatchIndices.empty())
    return text;
  if (const std::string pattern = describePattern(buffer.mismatchIndices, buffer.simulated, range);
      !pattern.empty())
    text += fmt::format("  pattern: {}\n", pattern);
  std::string_view label = "first:";
  for (const std::uint64_t index : getExamples(buffer.mismatchIndices))
    text += fmt::format("  {:8} {}\n", std::exchange(label, ""), describeDifference(buffer, index));
  if (buffer.mismatchIndices.size() > 1)
    text += fmt::format("  worst:   {}\n", describeDifference(buffer, buffer.worstIndex));
  for (const ResolvedTolerance& resolved : buffer.tolerances)
    text += fmt::format("  allowed: {} ULP of a {}, or {:.2g}\n", resolved.ulps,
                        getScalarInfo(resolved.scalar).name, resolved.absolute);
  return text;
}

std::string describeUnmatchedLines(std::string_view side, const std::vector<std::string>& lines) {
  if (lines.empty())
    return {};
  std::string text = fmt::format("printf: {} only from {}\n", formatCount(lines.size(), "line"), side);
  for (const std::string& line : getExamples(lines))
    text += fmt::format("  {}\n", line);
  return text;
}

std::string describeRepeats(const CrossCheck& check) {
  if (check.launchCount < 2)
    return {};
  if (check.distinctResultCount == 1)
    return fmt::format("the device agrees with itself: {} launches, one result\n", check.launchCount);
  return fmt::format(
      "the device disagrees with itself: {} launches, {} results; {} of the launches matched clsim\n",
      check.launchCount, check.distinctResultCount, check.matchingLaunchCount);
}

std::string describeMatch(const CrossCheck& check) {
  if (check.report.result.hasErrors())
    return "match: the values agree this time, but with the findings above that is not guaranteed\n";
  if (check.cause == MismatchCause::Contraction)
    return "match: the floats above differ only by contraction, the fusing of 'a * b + c' that OpenCL "
           "allows\n";
  if (check.tolerance.relaxedMath && !check.tolerance.ulps)
    return "match: the device and clsim agree, to the ten bits that native, half and fast math guarantee\n";
  return "match: the device and clsim agree\n";
}

std::string describeCause(const CrossCheck& check) {
  switch (check.cause) {
  case MismatchCause::Findings:
    if (check.report.result.findings.empty())
      return "the cause is in the kernel: it has findings that are suppressed, or that only another schedule "
             "shows\n";
    return "the cause is in the kernel: with the findings above, its results are not defined\n";
  case MismatchCause::Schedule:
    return "the cause is the schedule: the kernel has no race, but its results depend on execution order\n";
  case MismatchCause::Contraction:
    return "the cause is contraction: the results agree if both sides round 'a * b + c' the same way\n"
           "help: for the same results everywhere, begin the source with '#pragma OPENCL FP_CONTRACT OFF'\n";
  case MismatchCause::Unexplained:
  case MismatchCause::None:
    break;
  }
  std::string text =
      "the kernel is clean, and no schedule or contraction that was tried explains the difference: "
      "the driver or clsim is at fault\n";
  if (std::ranges::any_of(check.comparison.buffers,
                          [](const BufferComparison& b) { return b.roundedCount > 0; }))
    text += "note: other floats differ by rounding; if the kernel amplifies rounding errors, increase "
            "'--ulp' or '--abs'\n";
  return text + "help: to find out which, compare with another '--device', such as PoCL\n";
}

std::string describeFailure(const CrossCheck& check) {
  const std::string text = fmt::format("{}: {}\n", toString(check.verdict), check.recording.run.failure);
  if (check.report.result.hasErrors())
    return text + "note: the findings above may be the cause\n";
  if (check.verdict == DeviceVerdict::DeviceHung)
    return text + "note: clsim finished the launch; if the device is only slow, raise '--timeout'\n";
  return text + "note: clsim found no error in the launch, so the driver or clsim is at fault\n";
}

Json toJson(const BufferComparison& buffer, const NDRange& range) {
  Json json = {{"values", buffer.simulated.size()},
               {"masked", buffer.maskedCount},
               {"rounded", buffer.roundedCount},
               {"rounded_ulps", buffer.maxRoundedUlps},
               {"differing", buffer.mismatchIndices.size()}};
  if (buffer.mismatchIndices.empty())
    return json;
  const auto differenceToJson = [&](std::uint64_t index) {
    return Json{{"element", buffer.simulated.getComponentName(index)},
                {"device", toJson(buffer.device[index])},
                {"clsim", toJson(buffer.simulated[index])}};
  };
  json["pattern"] = describePattern(buffer.mismatchIndices, buffer.simulated, range);
  for (const std::uint64_t index : getExamples(buffer.mismatchIndices))
    json["first"].push_back(differenceToJson(index));
  json["worst"] = differenceToJson(buffer.worstIndex);
  return json;
}

} // namespace

std::string_view toString(DeviceVerdict verdict) {
  constexpr std::array<std::string_view, 5> kNames = {"match", "mismatch", "device-hung", "device-crashed",
                                                      "not-sent"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string renderDevices(std::span<const DeviceInfo> devices) {
  if (devices.empty())
    return fmt::format("no OpenCL device\nhelp: {}\n", kDeviceInstallHint);
  std::string text;
  for (const DeviceInfo& device : devices)
    text += fmt::format(
        "{}\n  {}, {}, {}{}\n  groups of up to {} work-items, {} KiB local, {} KiB constant\n",
        describeDevice(device), toString(device.type), device.version,
        formatCount(device.computeUnitCount, "compute unit"),
        device.warpSize > 1 ? fmt::format(", warps of {}", device.warpSize) : "", device.limits.groupSize,
        device.limits.localBytes / 1024, device.limits.constantBytes / 1024);
  return escapeControlCharacters(text);
}

std::string renderDevicesJson(std::span<const DeviceInfo> devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices)
    list.push_back(toJson(device));
  return renderJson(Json{{"schema", kJsonSchema}, {"devices", list}});
}

std::string renderComparison(const CrossCheck& check) {
  std::string text =
      fmt::format("device: {}\n", describeDevice(check.recording.device)) + describeRepeats(check);
  for (const BufferComparison& buffer : check.comparison.buffers)
    if (buffer.simulated.written || !buffer.mismatchIndices.empty())
      text += describeComparison(buffer, check.report.range);
  text += describeUnmatchedLines("the device", check.comparison.printed.onlyDevice);
  text += describeUnmatchedLines("clsim", check.comparison.printed.onlySimulated);
  return escapeControlCharacters(text);
}

std::string renderVerdict(const CrossCheck& check) {
  switch (check.verdict) {
  case DeviceVerdict::Match:
    return describeMatch(check);
  case DeviceVerdict::Mismatch:
    return "mismatch: " + describeCause(check) +
           (check.explanation && check.cause != MismatchCause::Unexplained
                ? renderExplanation(*check.explanation)
                : "");
  case DeviceVerdict::DeviceHung:
  case DeviceVerdict::DeviceCrashed:
    return escapeControlCharacters(describeFailure(check));
  case DeviceVerdict::NotSent:
    break;
  }
  if (check.hazard.empty())
    return "not-sent: clsim's own run was interrupted\n";
  return fmt::format("not-sent: clsim found {}, which could hang the device or damage its memory\n"
                     "help: '--force' sends the kernel anyway\n",
                     check.hazard);
}

void addToJson(Json& report, const CrossCheck& check) {
  report["verdict"] = toString(check.verdict);
  report["cause"] = check.cause == MismatchCause::None ? Json() : Json(toString(check.cause));
  report["device"] = toJson(check.recording.device);
  if (!check.hazard.empty() || !check.recording.run.failure.empty())
    report["reason"] = check.hazard + check.recording.run.failure;
  report["launches"] = {{"completed", check.launchCount},
                        {"distinct", check.distinctResultCount},
                        {"matching", check.matchingLaunchCount}};

  std::vector<BufferView> deviceBuffers;
  report["comparison"] = Json::object();
  for (const BufferComparison& buffer : check.comparison.buffers) {
    report["comparison"][buffer.simulated.name] = toJson(buffer, check.report.range);
    if (report["buffers"].contains(buffer.simulated.name))
      deviceBuffers.push_back(buffer.device);
  }
  report["device_buffers"] = toJson(deviceBuffers);
  report["printf_only"] = {{"device", check.comparison.printed.onlyDevice},
                           {"clsim", check.comparison.printed.onlySimulated}};
  if (check.explanation) {
    report["found"] = check.explanation->found;
    report["story"] = check.explanation->summary;
    report["replay"] = check.explanation->replay;
  }
}

} // namespace clsim

#include "features/gpu-diff/device_launch.hpp"

#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/spirv/translator.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/executable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace clsim {
namespace {

DeviceBytes copyBytes(std::span<const std::byte> bytes) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

DeviceArgument makeMemoryArgument(const Launch& launch, std::size_t index) {
  using Kind = DeviceArgument::Kind;
  const BufferArgument& buffer = *findBuffer(launch.arguments[index]);
  if (!buffer.memory)
    return {.kind = Kind::Null};
  if (buffer.offset != 0 || buffer.size.value_or(buffer.memory->size()) != buffer.memory->size())
    throw Unsupported(fmt::format("'{}' is a sub-buffer, which cannot be sent to a real device",
                                  launch.getSignature().parameters[index].name));
  for (std::size_t earlier = 0; earlier < index; ++earlier)
    if (const BufferArgument* other = findBuffer(launch.arguments[earlier]);
        other && other->memory == buffer.memory)
      return {.kind = Kind::Alias, .parameter = earlier};
  const auto* image = std::get_if<ImageArgument>(&launch.arguments[index]);
  return {.kind = image != nullptr ? Kind::Image : Kind::Buffer,
          .bytes = copyBytes(buffer.memory->getBytes()),
          .access = buffer.access,
          .layout = image != nullptr ? image->layout : ImageLayout{}};
}

DeviceArgument makeDeviceArgument(const Launch& launch, std::size_t index) {
  using Kind = DeviceArgument::Kind;
  const Argument& argument = launch.arguments[index];
  if (findBuffer(argument) != nullptr)
    return makeMemoryArgument(launch, index);
  if (const auto* value = std::get_if<ValueArgument>(&argument))
    return {.kind = Kind::Value, .bytes = copyBytes(value->bytes)};
  if (const auto* local = std::get_if<LocalArgument>(&argument))
    return {.kind = Kind::Local, .parameter = local->bytes.value()};
  if (const auto* sampler = std::get_if<Sampler>(&argument))
    return {.kind = Kind::Sampler, .parameter = sampler->toBits()};
  throw Unsupported("shared virtual memory cannot be sent to a real device");
}

/// Returns the preset's resident groups per compute unit, multiplied by the compute units of `device`.
std::uint32_t computeResidentGroupCount(const RunOptions& options, const DeviceInfo& device,
                                        const Launch& launch) {
  constexpr std::uint64_t kOversizedGroupSize = std::uint64_t{1} << 32U;
  const std::uint32_t presetUnitCount = resolveDeviceModel(options, kOversizedGroupSize).residentGroups;
  return resolveDeviceModel(launch, options).residentGroups / presetUnitCount *
         std::max(device.computeUnitCount, 1U);
}

std::optional<std::string> findHazard(const RunResult& result) {
  for (const Finding& finding : result.findings) {
    if (finding.kind == FindingKind::BarrierDivergence)
      return "a divergent barrier";
    if (finding.kind == FindingKind::OutOfBounds &&
        std::ranges::any_of(finding.participants, [](const Participant& p) { return p.action != "read"; }))
      return "an out-of-bounds write";
  }
  if (result.status == RunStatus::Deadlock)
    return "a deadlock";
  if (result.status == RunStatus::StepLimit)
    return "a loop that may never end";
  return std::nullopt;
}

} // namespace

DeviceJob makeJobWithoutArguments(const Launch& launch, const BuildRequest& build) {
  if (spirv::isModule(build.text))
    throw Unsupported("clsim cannot run SPIR-V on another device; pass the OpenCL C source instead");
  DeviceJob job{.fileName = build.fileName,
                .text = build.text,
                .includes = launch.program.getSources(),
                .options = build.options,
                .kernel = launch.getSignature().name,
                .range = launch.range,
                .hasWritableGlobals = launch.program.getVariables().hasWritable};
  job.includes.erase(build.fileName);
  // A real device's extensions cannot be configured.
  std::erase_if(job.options, [](const std::string& option) { return option.starts_with(kExtensionsOption); });
  return job;
}

DeviceJob makeDeviceJob(const Launch& launch, const BuildRequest& build) {
  DeviceJob job = makeJobWithoutArguments(launch, build);
  for (std::size_t index = 0; index < launch.arguments.size(); ++index)
    job.arguments.push_back(makeDeviceArgument(launch, index));
  return job;
}

void storeOutputs(const DeviceOutputs& outputs, const Launch& launch) {
  for (std::size_t index = 0; index < outputs.memory.size(); ++index) {
    const DeviceBytes& bytes = outputs.memory[index];
    if (bytes.empty())
      continue;
    Allocation& memory = *findBuffer(launch.arguments[index])->memory;
    std::memcpy(memory.getBytes().data(), bytes.data(), bytes.size());
    memory.markInitialized(0, bytes.size());
  }
}

RunOptions applyDeviceDefaults(RunOptions options, const DeviceInfo& device, const Launch& launch) {
  if (options.like != DevicePreset::None)
    return options;
  // Take only the progress model from the preset. Its other defaults would initialize memory, and the
  // comparison needs poison to mask the device's uninitialized values.
  const DeviceModel defaults;
  options.like = device.preset;
  options.schedule = options.schedule.value_or(defaults.schedule);
  options.barriers = options.barriers.value_or(defaults.barriers);
  options.localInit = options.localInit.value_or(defaults.localInit);
  options.memory = options.memory.value_or(defaults.memory);
  options.warp = options.warp.value_or(device.warpSize);
  if (!options.subGroupSize && device.subGroupSize != 0)
    options.subGroupSize = device.subGroupSize;
  options.limits = options.limits.value_or(device.limits);
  if (!options.residentGroups)
    options.residentGroups = computeResidentGroupCount(options, device, launch);
  return options;
}

std::optional<std::string> findDeviceHazard(const Launch& launch, RunOptions options, const RunResult& result,
                                            const RunControl& control) {
  if (options.checks == CheckSet::makeAll() && result.suppressedCount == 0)
    return findHazard(result);
  options.checks = CheckSet::makeAll();
  options.suppressions.clear();
  const RunResult fullResult = run(launch.clone(), options, {control});
  if (std::optional<std::string> hazard = findHazard(fullResult); hazard || fullResult.suppressedCount == 0)
    return hazard;
  for (const Suppression& suppression : parseInlineSuppressions(launch.program.getSources()))
    if (suppression.kind == FindingKind::OutOfBounds || suppression.kind == FindingKind::BarrierDivergence)
      return fmt::format("a possible {} finding that the source suppresses",
                         getKindInfo(suppression.kind).name);
  return std::nullopt;
}

} // namespace clsim

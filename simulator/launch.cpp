#include "simulator/launch.hpp"

#include "clsim/error.hpp"
#include "memory-model/race_filter.hpp"
#include "simulator/executable.hpp"

#include <map>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::uint64_t kDefaultGroupSize = 256;
/// Each resident work-item has a stack once it has started.
constexpr std::uint64_t kMaxResidentItemCount = std::uint64_t{1} << 22U;
constexpr std::uint32_t kMaxSubGroupSize = 128;

std::string formatExtents(const Size3& size, unsigned dimensions) {
  std::string text = std::to_string(size[0]);
  for (unsigned d = 1; d < 3; ++d)
    if (d < dimensions || size[d] != 1)
      text += fmt::format("x{}", size[d]);
  return text;
}

/// Returns the product of the extents, or the maximum value on overflow.
std::uint64_t getSaturatedVolume(const Size3& size) {
  std::uint64_t product = 1;
  for (const std::uint64_t extent : size)
    if (__builtin_mul_overflow(product, extent, &product))
      return ~std::uint64_t{0};
  return product;
}

void validateRange(const NDRange& range, const KernelSignature& kernel, const DeviceLimits& limits) {
  const std::string global = formatExtents(range.global, range.dimensions);
  const std::string local = formatExtents(range.local, range.dimensions);
  if (range.dimensions < 1 || range.dimensions > 3)
    throw InputError(fmt::format("a launch has 1 to 3 dimensions, not {}", range.dimensions));
  if (getSaturatedVolume(range.global) == 0 || getSaturatedVolume(range.local) == 0)
    throw InputError(
        fmt::format("no size may be 0, but the global size is {} and the local size is {}", global, local));
  const std::uint64_t maxGroupSize = std::min(limits.groupSize, DeviceLimits{}.groupSize);
  if (getSaturatedVolume(range.local) > maxGroupSize)
    throw InputError(fmt::format(
        "the local size {} is too large; a work-group may have at most {} work-items", local, maxGroupSize));
  if (range.local[2] > limits.groupDepth)
    throw InputError(fmt::format("the local size {} is too large; on this device a work-group's third "
                                 "dimension may be at most {}",
                                 local, limits.groupDepth));
  if (kernel.requiredGroupSize && *kernel.requiredGroupSize != range.local)
    throw InputError(fmt::format("the local size is {}, but '{}' requires {} (reqd_work_group_size)", local,
                                 kernel.name, formatExtents(*kernel.requiredGroupSize, range.dimensions)));
  for (unsigned d = 0; d < 3; ++d) {
    if (range.global[d] > std::uint64_t{1} << 62U)
      throw InputError(
          fmt::format("the global size {} is too large; a launch may have at most {} work-groups", global,
                      GroupNumberRange::kMaxCount));
    if (range.offset[d] + range.global[d] < range.global[d])
      throw InputError(fmt::format("the sum of the offset {} and the global size {} overflows 64 bits",
                                   range.offset[d], range.global[d]));
    if (kernel.needsUniformGroups && range.global[d] % range.local[d] != 0)
      throw InputError(fmt::format(
          "the local size {} does not divide the global size {}{}; round the global size up to {} and guard "
          "the spare work-items, or allow non-uniform groups with -cl-std=CL2.0",
          range.local[d], range.global[d], range.dimensions > 1 ? fmt::format(" in dimension {}", d) : "",
          (range.global[d] / range.local[d] + 1) * range.local[d]));
  }
  if (getSaturatedVolume(range.getGroupCounts()) > GroupNumberRange::kMaxCount)
    throw InputError(fmt::format(
        "the global size {} is too large for the local size {}; a launch may have at most {} work-groups",
        global, local, GroupNumberRange::kMaxCount));
}

bool matchesParameter(const Argument& argument, const Parameter& parameter) {
  switch (parameter.kind) {
  case Parameter::Kind::Value:
    return std::holds_alternative<ValueArgument>(argument) &&
           std::get<ValueArgument>(argument).bytes.size() == parameter.type->size;
  case Parameter::Kind::Image:
    return std::holds_alternative<ImageArgument>(argument) && std::get<ImageArgument>(argument).pixels.memory;
  case Parameter::Kind::Sampler:
    return std::holds_alternative<Sampler>(argument);
  case Parameter::Kind::Pointer:
    break;
  }
  if (parameter.space == AddressSpace::Local)
    return std::holds_alternative<LocalArgument>(argument);
  return std::holds_alternative<BufferArgument>(argument) || std::holds_alternative<SvmArgument>(argument);
}

void validateArgument(const Argument& argument, const Parameter& parameter, const DeviceLimits& limits) {
  if (!matchesParameter(argument, parameter))
    throw InputError(
        fmt::format("the argument for '{}' does not match its type, {}", parameter.name, parameter.typeName));
  const BufferArgument* buffer = findBuffer(argument);
  if (buffer == nullptr || !buffer->memory)
    return;
  const std::uint64_t allocationSize = buffer->memory->size();
  if (buffer->offset > allocationSize || buffer->size.value_or(0) > allocationSize - buffer->offset)
    throw InputError(fmt::format("the argument for '{}' lies outside its buffer of {} bytes", parameter.name,
                                 allocationSize));
  const std::uint64_t size = buffer->getByteCount();
  if (parameter.space == AddressSpace::Constant && !buffer->memory->isAutoSized() &&
      size > limits.constantBytes)
    throw InputError(fmt::format("'{}' takes {} bytes of constant memory; the limit is {}", parameter.name,
                                 size, limits.constantBytes));
}

void validateDevice(const DeviceModel& device, const NDRange& range) {
  if (!std::has_single_bit(device.warpSize))
    throw InputError(
        fmt::format("the warp size must be a power of two, such as 1, 32 or 64, not {}", device.warpSize));
  if (device.subGroupSize == 0 ||
      (device.subGroupSize > kMaxSubGroupSize && device.subGroupSize != device.warpSize))
    throw InputError(
        fmt::format("a sub-group has 1 to {} work-items, not {}", kMaxSubGroupSize, device.subGroupSize));
  const std::uint64_t residentItemCount =
      std::min<std::uint64_t>(device.residentGroups, range.getGroupCount()) * getVolume(range.local);
  if (residentItemCount == 0 || residentItemCount > kMaxResidentItemCount)
    throw InputError(fmt::format("{} resident groups have {} work-items in total, which must be from 1 to {}",
                                 device.residentGroups, residentItemCount, kMaxResidentItemCount));
}

} // namespace

std::uint64_t Launch::getLocalMemorySize() const {
  std::uint64_t bytes = getSignature().localBytes;
  for (const Argument& argument : arguments)
    if (const auto* local = std::get_if<LocalArgument>(&argument))
      if (__builtin_add_overflow(bytes, local->bytes.value_or(0), &bytes))
        return ~std::uint64_t{0};
  return bytes;
}

Launch Launch::clone() const {
  if (!sharedVirtualMemory.empty())
    throw Unsupported(
        "a launch that uses shared virtual memory cannot be copied: its pointers are host addresses");
  Launch copy{program.withFreshVariables(), kernel, range, arguments};
  std::map<const Allocation*, std::shared_ptr<Allocation>> clones;
  for (Argument& argument : copy.arguments) {
    BufferArgument* buffer = findBuffer(argument);
    if (buffer == nullptr || !buffer->memory)
      continue;
    std::shared_ptr<Allocation>& cloned = clones[buffer->memory.get()];
    if (!cloned)
      cloned = buffer->memory->clone();
    buffer->memory = cloned;
  }
  return copy;
}

std::vector<GlobalVariable> getGlobalVariables(const Launch& launch) {
  const Program::Variables& variables = launch.program.getVariables();
  if (!variables.hasWritable)
    return {};
  const std::vector<MemoryObject>& objects = launch.program.getExecutable(launch.kernel).getModel().objects;
  std::vector<GlobalVariable> globals;
  for (std::size_t i = 0; i < variables.allocations.size(); ++i)
    if (objects[i + 1].space == AddressSpace::Global)
      globals.push_back({objects[i + 1].name, variables.allocations[i].get()});
  return globals;
}

Size3 chooseDefaultLocalSize(const KernelSignature& kernel, const Size3& global, const DeviceLimits& limits) {
  if (kernel.requiredGroupSize)
    return *kernel.requiredGroupSize;
  // Doubling the dimensions alternately gives 16x16, as drivers choose, and not 256x1.
  const std::uint64_t maxGroupSize = std::min(kDefaultGroupSize, limits.groupSize);
  Size3 local{1, 1, 1};
  for (std::uint64_t pass = 1; pass < maxGroupSize; pass *= 2)
    for (unsigned d = 0; d < 3; ++d)
      if (global[d] != 0 && global[d] % (2 * local[d]) == 0 && 2 * getVolume(local) <= maxGroupSize &&
          (d < 2 || 2 * local[d] <= limits.groupDepth))
        local[d] *= 2;
  return local;
}

DeviceModel resolveDeviceModel(const Launch& launch, const RunOptions& options) {
  DeviceModel device =
      resolveDeviceModel(options, getVolume(launch.range.local), launch.getLocalMemorySize());
  device.subGroupSize = launch.getSignature().requiredSubGroupSize.value_or(device.subGroupSize);
  // Intel's compiler maps each sub-group to one hardware thread, whatever its size.
  if (options.like == DevicePreset::Intel && !options.warp)
    device.warpSize = std::bit_floor(device.subGroupSize);
  return device;
}

void validateLaunch(const Launch& launch, const RunOptions& options) {
  const KernelSignature& kernel = launch.getSignature();
  const DeviceLimits limits = resolveDeviceModel(options).limits;
  validateRange(launch.range, kernel, limits);
  if (launch.arguments.size() != kernel.parameters.size())
    throw InputError(fmt::format("'{}' takes {} arguments, not {}", kernel.name, kernel.parameters.size(),
                                 launch.arguments.size()));
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
    validateArgument(launch.arguments[i], kernel.parameters[i], limits);
  if (launch.getLocalMemorySize() > limits.localBytes)
    throw InputError(fmt::format("a work-group of '{}' needs {} bytes of local memory; the limit is {}",
                                 kernel.name, launch.getLocalMemorySize(), limits.localBytes));
  if (const auto requiredSize = kernel.requiredSubGroupSize;
      requiredSize && (!std::has_single_bit(*requiredSize) || *requiredSize > kMaxSubGroupSize))
    throw InputError(fmt::format("'{}' requires sub-groups of {} (intel_reqd_sub_group_size), but their size "
                                 "is a power of two up to {}",
                                 kernel.name, *requiredSize, kMaxSubGroupSize));
  validateDevice(resolveDeviceModel(launch, options), launch.range);
}

void setInferredSizes(Launch& launch, std::span<const std::uint64_t> inferredSizes) {
  for (std::size_t i = 0; i < inferredSizes.size(); ++i) {
    if (!isAutoSized(launch.arguments[i]))
      continue;
    const std::uint64_t inferredSize = std::max<std::uint64_t>(inferredSizes[i], 1);
    if (Allocation* memory = findAllocation(launch.arguments[i])) {
      memory->resize(inferredSize);
      memory->finalizeSize(inferredSize);
    } else {
      const std::uint64_t elementSize = launch.getSignature().parameters[i].type->size;
      std::get<LocalArgument>(launch.arguments[i]).bytes =
          (inferredSize + elementSize - 1) / elementSize * elementSize;
    }
  }
}

} // namespace clsim

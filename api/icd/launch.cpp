// Validates the parameters of clEnqueueNDRangeKernel, and converts them to a LaunchCommand.

#include "api/icd/entry.hpp"
#include "api/icd/kernel.hpp"
#include "api/icd/launch_command.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/queue.hpp"
#include "api/icd/reporter.hpp"
#include "clsim/error.hpp"
#include "core/format.hpp"

namespace clsim::icd {
namespace {

Size3 padToSize3(const std::size_t* sizes, cl_uint dimensions, std::uint64_t padding) {
  Size3 size{padding, padding, padding};
  if (sizes != nullptr)
    std::copy_n(sizes, dimensions, size.begin());
  return size;
}

void requireValidGroups(const NDRange& range, const KernelSignature& kernel) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_WORK_GROUP_SIZE);
  const std::uint64_t maxGroupSize = getSimulatedDevice().limits.groupSize;
  const auto formatLocalSize = [&] { return formatSize(range.local, range.dimensions); };
  if (kernel.requiredGroupSize && *kernel.requiredGroupSize != range.local)
    throwInvalidUsage(invalidCode, "the local size is {}, but '{}' requires {}", formatLocalSize(),
                      kernel.name, formatSize(*kernel.requiredGroupSize, 3));
  if (std::ranges::max(range.local) > maxGroupSize)
    throwInvalidUsage(CLSIM_CODE(INVALID_WORK_ITEM_SIZE),
                      "the local size of '{}' is {}, and the most in one dimension is {}", kernel.name,
                      formatLocalSize(), maxGroupSize);
  if (const std::uint64_t maxDepth = getSimulatedDevice().limits.groupDepth; range.local[2] > maxDepth)
    throwInvalidUsage(CLSIM_CODE(INVALID_WORK_ITEM_SIZE),
                      "the local size of '{}' is {}, and the most in the third dimension is {}", kernel.name,
                      formatLocalSize(), maxDepth);
  if (getVolume(range.local) == 0 || getVolume(range.local) > maxGroupSize)
    throwInvalidUsage(invalidCode, "the local size of '{}' is {}, but a group has from 1 to {} work-items",
                      kernel.name, formatLocalSize(), maxGroupSize);
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (kernel.needsUniformGroups && range.global[dimension] % range.local[dimension] != 0)
      throwInvalidUsage(invalidCode, "the local size of '{}', {}, does not divide the global size, {}",
                        kernel.name, formatLocalSize(), formatSize(range.global, range.dimensions));
}

AccessMode getKernelAccessMode(cl_mem_flags flags) {
  if ((flags & CL_MEM_READ_ONLY) != 0)
    return AccessMode::ReadOnly;
  return (flags & CL_MEM_WRITE_ONLY) != 0 ? AccessMode::WriteOnly : AccessMode::ReadWrite;
}

void addReachableSvm(LaunchCommand& command, const MemoryView& view, std::optional<std::size_t> index) {
  command.memory.push_back({view, index});
  auto& reachableAllocations = command.launch.sharedVirtualMemory;
  if (std::ranges::find(reachableAllocations, view.deviceMemory->allocation) == reachableAllocations.end())
    reachableAllocations.push_back(view.deviceMemory->allocation);
}

Argument bindObject(LaunchCommand& command, MemoryObject& object, std::size_t index) {
  // A buffer over shared virtual memory aliases that memory, so the kernel's pointers into it equal the
  // host's.
  if (object.deviceMemory->isSvm && !object.layout) {
    addReachableSvm(command, object.getFullView(), index);
    return SvmArgument{object.hostPointer};
  }
  command.memory.push_back({object.getFullView(), index});
  const BufferArgument bytes{object.deviceMemory->allocation, object.offset, object.size,
                             getKernelAccessMode(object.flags)};
  return object.layout ? Argument(ImageArgument{bytes, *object.layout}) : bytes;
}

void bindSvm(LaunchCommand& command, const Kernel& kernel, const void* address,
             std::optional<std::size_t> index) {
  const std::optional<MemoryView> view = findSvm(*kernel.program->context, address);
  if (!view)
    throwInvalidUsage(CLSIM_CODE(INVALID_KERNEL_ARGS), "{} is not in a live allocation from clSVMAlloc",
                      index ? kernel.describeArgument(*index) : "a pointer in CL_KERNEL_EXEC_INFO_SVM_PTRS");
  // The kernel may access the entire allocation, wherever the pointer points.
  addReachableSvm(command, {view->deviceMemory, Region::makeLinear(0, view->getAllocation().size())}, index);
}

/// Reports an image that is bound both for reading and for writing. Images are read through a cache that
/// writes do not update.
void checkImageAliasing(const LaunchCommand& command, const Kernel& kernel) {
  const auto isImage = [&](const LaunchMemory& memory, AccessMode access) {
    return memory.parameterIndex &&
           kernel.signature->parameters[*memory.parameterIndex].kind == Parameter::Kind::Image &&
           kernel.signature->parameters[*memory.parameterIndex].imageAccess == access;
  };
  for (const LaunchMemory& input : command.memory)
    for (const LaunchMemory& output : command.memory)
      if (isImage(input, AccessMode::ReadOnly) &&
          (isImage(output, AccessMode::WriteOnly) || isImage(output, AccessMode::ReadWrite)) &&
          input.view.deviceMemory == output.view.deviceMemory &&
          input.view.region.overlaps(output.view.region))
        reportApiFinding(
            Severity::Error,
            fmt::format("kernel '{}' is given {} both to read, as '{}', and to write, as '{}'",
                        kernel.signature->name, input.view.deviceMemory->name,
                        kernel.signature->parameters[*input.parameterIndex].name,
                        kernel.signature->parameters[*output.parameterIndex].name),
            "what it reads is then undefined: write to a second image, or take one 'read_write' image");
}

void bindArguments(LaunchCommand& command, const Kernel& kernel) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_KERNEL_ARGS);
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (const auto* value = std::get_if<Argument>(&kernel.arguments[i])) {
      if (const auto* svm = std::get_if<SvmArgument>(value))
        bindSvm(command, kernel, svm->address, i);
      command.launch.arguments.push_back(*value);
    } else if (const auto* weakObject = std::get_if<std::weak_ptr<MemoryObject>>(&kernel.arguments[i])) {
      const std::shared_ptr<MemoryObject> object = weakObject->lock();
      if (!object)
        throwInvalidUsage(invalidCode, "{} has been released since it was set", kernel.describeArgument(i));
      command.launch.arguments.push_back(bindObject(command, *object, i));
    } else {
      throwInvalidUsage(invalidCode, "{} has not been set", kernel.describeArgument(i));
    }
  }
  for (const void* address : kernel.indirectSvmPointers)
    bindSvm(command, kernel, address, std::nullopt);
}

void requireDimensions(cl_uint dimensions) {
  if (dimensions < 1 || dimensions > 3)
    throwInvalidUsage(CLSIM_CODE(INVALID_WORK_DIMENSION), "'work_dim' is {}, but must be 1, 2 or 3",
                      dimensions);
}

void requireNoOverflow(const Size3& offset, const Size3& global) {
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (offset[dimension] + global[dimension] < offset[dimension])
      throwInvalidUsage(CLSIM_CODE(INVALID_GLOBAL_OFFSET), "the offset {} and the size {} overflow a size_t",
                        offset[dimension], global[dimension]);
}

template <cl_command_type type>
void enqueueKernel(Submission& submission, cl_kernel handle, cl_uint dimensions, const std::size_t* offset,
                   const std::size_t* global, const std::size_t* local) {
  const Kernel& kernel = Kernel::fromHandle(handle);
  submission.getContext().requireSameContext(*kernel.program->context, "the kernel");
  requireDimensions(dimensions);

  LaunchCommand command{kernel.built, {kernel.built->code, kernel.signature->name}};
  bindArguments(command, kernel);
  command.setArgCalls = kernel.setArgCalls;
  command.mayRunConcurrently = submission.getContext().parallelism > 1;
  NDRange& range = command.launch.range;
  range = {dimensions, padToSize3(global, dimensions, 1), padToSize3(local, dimensions, 1),
           padToSize3(offset, dimensions, 0)};
  if (global == nullptr || std::ranges::min(range.global) == 0)
    return submission.submitCommand(type, CL_FALSE, nullptr);
  requireNoOverflow(range.offset, range.global);
  if (local == nullptr)
    range.local = chooseDefaultLocalSize(*kernel.signature, range.global, getSimulatedDevice().limits);
  command.isLocalSizeImplicit = local == nullptr && !kernel.signature->requiredGroupSize;
  requireValidGroups(range, *kernel.signature);
  try {
    validateLaunch(command.launch, getHostOptions().launch.options);
  } catch (const InputError& error) {
    throwInvalidUsage(CLSIM_CODE(OUT_OF_RESOURCES), "{}", error.what());
  }
  checkImageAliasing(command, kernel);
  submission.submitCommand(type, CL_FALSE, std::move(command));
}

void enqueueTask(Submission& submission, cl_kernel kernel) {
  const std::size_t unitSize = 1;
  enqueueKernel<CL_COMMAND_TASK>(submission, kernel, 1, nullptr, &unitSize, &unitSize);
}

void suggestLocalSize(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const std::size_t* offset,
                      const std::size_t* global, std::size_t* suggestedSize) {
  const Context& context = *Queue::fromHandle(queue).context;
  const Kernel& kernel = Kernel::fromHandle(handle);
  context.requireSameContext(*kernel.program->context, "the kernel");
  requireDimensions(dimensions);
  LaunchCommand validationCommand{kernel.built, {kernel.built->code, kernel.signature->name}};
  bindArguments(validationCommand, kernel);
  const Size3 size = padToSize3(global, dimensions, 1);
  if (global == nullptr || std::ranges::min(size) == 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_GLOBAL_WORK_SIZE), "'global_work_size' is null, or has a 0");
  requireNoOverflow(padToSize3(offset, dimensions, 0), size);
  requireNotNull(suggestedSize, "suggested_local_work_size");
  std::copy_n(chooseDefaultLocalSize(*kernel.signature, size, getSimulatedDevice().limits).begin(),
              dimensions, suggestedSize);
}

} // namespace

void* getSuggestedLocalSizeEntry() {
  return reinterpret_cast<void*>(&Entry<"clGetKernelSuggestedLocalWorkSize", &suggestLocalSize>::call);
}

void addLaunchEntries(cl_icd_dispatch& table) {
  CLSIM_COMMAND(clEnqueueNDRangeKernel, enqueueKernel<CL_COMMAND_NDRANGE_KERNEL>);
  CLSIM_COMMAND(clEnqueueTask, enqueueTask);
}

} // namespace clsim::icd

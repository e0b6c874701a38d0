// The queries about a kernel, its parameters, its work-groups and its sub-groups.

#include "api/icd/entry.hpp"
#include "api/icd/kernel.hpp"
#include "api/icd/platform.hpp"

#include <numeric>

namespace clsim::icd {
namespace {

cl_kernel_arg_address_qualifier getAddressQualifier(const Parameter& parameter) {
  switch (parameter.space) {
  case AddressSpace::Global:
    return CL_KERNEL_ARG_ADDRESS_GLOBAL;
  case AddressSpace::Constant:
    return CL_KERNEL_ARG_ADDRESS_CONSTANT;
  case AddressSpace::Local:
    return CL_KERNEL_ARG_ADDRESS_LOCAL;
  default:
    return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_access_qualifier getAccessQualifier(const Parameter& parameter) {
  if (parameter.kind != Parameter::Kind::Image)
    return CL_KERNEL_ARG_ACCESS_NONE;
  if (parameter.imageAccess == AccessMode::ReadWrite)
    return CL_KERNEL_ARG_ACCESS_READ_WRITE;
  return parameter.imageAccess == AccessMode::ReadOnly ? CL_KERNEL_ARG_ACCESS_READ_ONLY
                                                       : CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
}

void getArgumentInfo(cl_kernel kernel, cl_uint index, cl_uint name, std::size_t capacity, void* value,
                     std::size_t* size) {
  const Parameter& parameter = Kernel::fromHandle(kernel).getParameter(index);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
    return query.writeValue<cl_kernel_arg_address_qualifier>(getAddressQualifier(parameter));
  case CL_KERNEL_ARG_ACCESS_QUALIFIER:
    return query.writeValue<cl_kernel_arg_access_qualifier>(getAccessQualifier(parameter));
  case CL_KERNEL_ARG_TYPE_NAME:
    return query.writeString(parameter.typeName);
  case CL_KERNEL_ARG_TYPE_QUALIFIER:
    return query.writeValue<cl_kernel_arg_type_qualifier>(
        (parameter.isConst ? CL_KERNEL_ARG_TYPE_CONST : 0) |
        (parameter.isRestrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
        (parameter.isVolatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0));
  case CL_KERNEL_ARG_NAME:
    return query.writeString(parameter.name);
  default:
    query.rejectUnknownName();
  }
}

const Kernel& getKernelForDevice(cl_kernel handle, cl_device_id device) {
  const Kernel& kernel = Kernel::fromHandle(handle);
  if (device != nullptr)
    requireDevice(device);
  return kernel;
}

std::uint64_t computeLocalMemorySize(const Kernel& kernel) {
  std::uint64_t bytes = kernel.signature->localBytes;
  for (const KernelArgument& argument : kernel.arguments)
    if (const auto* local = std::get_if<LocalArgument>(std::get_if<Argument>(&argument)))
      bytes += local->bytes.value_or(0);
  return bytes;
}

std::size_t getMaxGroupSize(const Kernel& kernel) {
  const std::optional<Size3>& requiredSize = kernel.signature->requiredGroupSize;
  return std::min(requiredSize ? getVolume(*requiredSize) : ~std::uint64_t{0},
                  getSimulatedDevice().limits.groupSize);
}

void getWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_uint name, std::size_t capacity, void* value,
                      std::size_t* size) {
  const Kernel& kernel = getKernelForDevice(handle, device);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_KERNEL_WORK_GROUP_SIZE:
    return query.writeValue<std::size_t>(getMaxGroupSize(kernel));
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
    return query.writeValue<Size3>(kernel.signature->requiredGroupSize.value_or(Size3{}));
  case CL_KERNEL_LOCAL_MEM_SIZE:
    return query.writeValue<cl_ulong>(computeLocalMemorySize(kernel));
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
    return query.writeValue<std::size_t>(getSimulatedDevice().warpSize);
  case CL_KERNEL_PRIVATE_MEM_SIZE: // A lower bound, by the specification.
  case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
    return query.writeValue<cl_ulong>(0);
  default:
    query.rejectUnknownName();
  }
}

/// Returns the product of the one to three sizes in the `input` of a sub-group query.
std::size_t readGroupSize(std::size_t inputSize, const void* input) {
  requireNotNull(input, "input_value");
  if (inputSize == 0 || inputSize % sizeof(std::size_t) != 0 || inputSize > sizeof(Size3))
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the input has {} bytes, which is not one to three sizes",
                      inputSize);
  const auto* sizes = static_cast<const std::size_t*>(input);
  return std::accumulate(sizes, sizes + inputSize / sizeof(std::size_t), std::size_t{1}, std::multiplies());
}

void getSubGroupInfo(cl_kernel handle, cl_device_id device, cl_uint name, std::size_t inputSize,
                     const void* input, std::size_t capacity, void* value, std::size_t* size) {
  const Kernel& kernel = getKernelForDevice(handle, device);
  const std::size_t subGroupSize =
      kernel.signature->requiredSubGroupSize.value_or(getSimulatedDevice().subGroupSize);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    return query.writeValue<std::size_t>(std::min(subGroupSize, readGroupSize(inputSize, input)));
  case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
    return query.writeValue<std::size_t>(getSubGroupCount(readGroupSize(inputSize, input), subGroupSize));
  case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: {
    const std::size_t count = readGroupSize(inputSize, input);
    const bool isWithinLimit = count != 0 && count <= getMaxGroupSize(kernel) / subGroupSize;
    std::vector<std::size_t> local(std::clamp<std::size_t>(capacity / sizeof(std::size_t), 1, 3),
                                   isWithinLimit ? 1 : 0);
    local[0] *= count * subGroupSize;
    return query.writeList(local);
  }
  case CL_KERNEL_MAX_NUM_SUB_GROUPS:
    return query.writeValue<std::size_t>(getSubGroupCount(getMaxGroupSize(kernel), subGroupSize));
  case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
    return query.writeValue<std::size_t>(kernel.signature->requiredSubGroupSize.value_or(0));
  case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
    return query.writeValue<std::size_t>(0);
  default:
    query.rejectUnknownName();
  }
}

} // namespace

void Kernel::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_KERNEL_FUNCTION_NAME:
    return query.writeString(signature->name);
  case CL_KERNEL_NUM_ARGS:
    return query.writeValue<cl_uint>(static_cast<cl_uint>(arguments.size()));
  case CL_KERNEL_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_KERNEL_CONTEXT:
    return query.writeValue<cl_context>(program->context->getHandle());
  case CL_KERNEL_PROGRAM:
    return query.writeValue<cl_program>(program->getHandle());
  case CL_KERNEL_ATTRIBUTES:
    return query.writeString(signature->attributes);
  default:
    query.rejectUnknownName();
  }
}

void addKernelInfoEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clGetKernelInfo, getInfo<Kernel>);
  CLSIM_ENTRY(clGetKernelArgInfo, getArgumentInfo);
  CLSIM_ENTRY(clGetKernelWorkGroupInfo, getWorkGroupInfo);
  CLSIM_ENTRY(clGetKernelSubGroupInfo, getSubGroupInfo);
  CLSIM_ENTRY(clGetKernelSubGroupInfoKHR, getSubGroupInfo);
}

} // namespace clsim::icd

// clGetDeviceInfo and the other device entry points.

#include "api/icd/device.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/event.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/reporter.hpp"
#include "frontend/vendor_extensions.hpp"
#include "simulator/program.hpp"

#include <fmt/ranges.h>

namespace clsim::icd {
namespace {

constexpr cl_device_fp_config kIeeeConfig = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
// The headers do not have `cl_ext_float_atomics` yet.
constexpr cl_device_info kSingleAtomicsQuery = 0x4231;
constexpr cl_device_info kDoubleAtomicsQuery = 0x4232;
constexpr cl_device_info kHalfAtomicsQuery = 0x4233;
constexpr cl_ulong kFloatAtomicCapabilities =
    0x70007; ///< Load and store, add, and min and max, in global and local memory.
constexpr cl_device_atomic_capabilities kAtomicCapabilities =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST |
    CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

constexpr auto kConstantProperties = std::to_array<IntegerProperty>({
    {CL_DEVICE_TYPE, kULong, CL_DEVICE_TYPE_GPU},
    {CL_DEVICE_NUMERIC_VERSION, kUInt, kOpenClVersion},
    {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, kUInt, 3},
    {CL_DEVICE_MAX_CLOCK_FREQUENCY, kUInt, 1000},
    {CL_DEVICE_ADDRESS_BITS, kUInt, 64},
    {CL_DEVICE_ENDIAN_LITTLE, kUInt, CL_TRUE},
    {CL_DEVICE_AVAILABLE, kUInt, CL_TRUE},
    {CL_DEVICE_COMPILER_AVAILABLE, kUInt, CL_TRUE},
    {CL_DEVICE_LINKER_AVAILABLE, kUInt, CL_TRUE},
    {CL_DEVICE_REFERENCE_COUNT, kUInt, 1},
    {CL_DEVICE_EXECUTION_CAPABILITIES, kULong, CL_EXEC_KERNEL},
    {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, kULong,
     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE},
    {CL_DEVICE_PROFILING_TIMER_RESOLUTION, kULong, 1},
    {CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, kUInt, CL_TRUE},
    {CL_DEVICE_MAX_PARAMETER_SIZE, kULong, 4096},
    {CL_DEVICE_PRINTF_BUFFER_SIZE, kULong, 1U << 24U},

    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, kUInt, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, kUInt, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, kUInt, 1},
    {CL_DEVICE_HALF_FP_CONFIG, kULong, kIeeeConfig},
    {CL_DEVICE_SINGLE_FP_CONFIG, kULong, kIeeeConfig | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
    {CL_DEVICE_DOUBLE_FP_CONFIG, kULong, kIeeeConfig | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF},

    {CL_DEVICE_GLOBAL_MEM_SIZE, kULong, kGlobalMemoryBytes},
    {CL_DEVICE_MAX_MEM_ALLOC_SIZE, kULong, kMaxAllocationBytes},
    {CL_DEVICE_MEM_BASE_ADDR_ALIGN, kUInt, 8 * kBufferAlignment},
    {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, kUInt, kBufferAlignment},
    {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, kUInt, CL_NONE},
    {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, kUInt, 64},
    {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, kULong, 0},
    {CL_DEVICE_MAX_CONSTANT_ARGS, kUInt, 64},
    {CL_DEVICE_LOCAL_MEM_TYPE, kUInt, CL_LOCAL},
    {CL_DEVICE_ERROR_CORRECTION_SUPPORT, kUInt, CL_FALSE},
    {CL_DEVICE_HOST_UNIFIED_MEMORY, kUInt, CL_FALSE},
    {CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, kULong, 1U << 28U},
    {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, kULong, 1U << 28U},
    {CL_DEVICE_SVM_CAPABILITIES, kULong, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER},

    {CL_DEVICE_IMAGE_SUPPORT, kUInt, CL_TRUE},
    {CL_DEVICE_MAX_READ_IMAGE_ARGS, kUInt, 128},
    {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, kUInt, 64},
    {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, kUInt, 64},
    {CL_DEVICE_MAX_SAMPLERS, kUInt, 32},
    {CL_DEVICE_IMAGE2D_MAX_WIDTH, kULong, kMaxImageExtent},
    {CL_DEVICE_IMAGE2D_MAX_HEIGHT, kULong, kMaxImageExtent},
    {CL_DEVICE_IMAGE3D_MAX_WIDTH, kULong, kMaxImage3DExtent},
    {CL_DEVICE_IMAGE3D_MAX_HEIGHT, kULong, kMaxImage3DExtent},
    {CL_DEVICE_IMAGE3D_MAX_DEPTH, kULong, kMaxImage3DExtent},
    {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, kULong, kMaxImageBufferPixels},
    {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, kULong, kMaxImageLayers},
    {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, kUInt, 1},
    {CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, kUInt, 1},

    {CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, kULong, kAtomicCapabilities},
    {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, kULong, kAtomicCapabilities | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM},
    {CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, kUInt, 0},
    {CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, kUInt, 0},
    {CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, kUInt, 0},
    {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, kUInt, CL_TRUE},
    {CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, kUInt, CL_TRUE},
    {CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, kUInt, CL_TRUE},
    {CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, kUInt, CL_TRUE},
    {CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR, kULong,
     CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR},
    {kSingleAtomicsQuery, kULong, kFloatAtomicCapabilities},
    {kDoubleAtomicsQuery, kULong, kFloatAtomicCapabilities},
    {kHalfAtomicsQuery, kULong, kFloatAtomicCapabilities},
    {CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT, kUInt, CL_MAKE_VERSION(1, 0, 0)},

    // Unsupported: sub-devices, pipes and device-side queues.
    {CL_DEVICE_PARENT_DEVICE, kULong, 0},
    {CL_DEVICE_PARTITION_MAX_SUB_DEVICES, kUInt, 0},
    {CL_DEVICE_PARTITION_PROPERTIES, kULong, 0},
    {CL_DEVICE_PARTITION_AFFINITY_DOMAIN, kULong, 0},
    {CL_DEVICE_PARTITION_TYPE, kULong, 0},
    {CL_DEVICE_PIPE_SUPPORT, kUInt, CL_FALSE},
    {CL_DEVICE_MAX_PIPE_ARGS, kUInt, 0},
    {CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, kUInt, 0},
    {CL_DEVICE_PIPE_MAX_PACKET_SIZE, kUInt, 0},
    {CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, kULong, 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, kULong, 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, kUInt, 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, kUInt, 0},
    {CL_DEVICE_MAX_ON_DEVICE_QUEUES, kUInt, 0},
    {CL_DEVICE_MAX_ON_DEVICE_EVENTS, kUInt, 0},
});

std::vector<std::string_view> getDeviceExtensions() {
  std::vector<std::string_view> names{"cl_khr_icd", "cl_khr_device_uuid", "cl_khr_suggested_local_work_size",
                                      "cl_ext_cxx_for_opencl"};
  std::ranges::copy(getSpirvExtensions(), std::back_inserter(names));
  names.insert(names.end(), getLanguageExtensions().begin(), getLanguageExtensions().end());
  std::ranges::copy(getPresetExtensions(getHostOptions().launch.options.like), std::back_inserter(names));
  return names;
}

cl_version getExtensionVersion(std::string_view name) {
  return name == "cl_khr_integer_dot_product" ? CL_MAKE_VERSION(2, 0, 0)
         : name == "cl_intel_subgroups_short" ? CL_MAKE_VERSION(1, 1, 0)
                                              : CL_MAKE_VERSION(1, 0, 0);
}

std::vector<cl_name_version> makeVersionedNames(std::span<const std::string_view> names,
                                                cl_version (*getVersion)(std::string_view)) {
  std::vector<cl_name_version> list;
  for (const std::string_view name : names)
    name.copy(list.emplace_back(cl_name_version{getVersion(name), {}}).name,
              CL_NAME_VERSION_MAX_NAME_SIZE - 1);
  return list;
}

void getDeviceInfo(cl_device_id device, cl_uint name, std::size_t capacity, void* value, std::size_t* size) {
  requireDevice(device);
  const Query query(name, capacity, value, size);
  const DeviceModel& model = getSimulatedDevice();
  switch (name) {
  case CL_DEVICE_VERSION:
    return query.writeString(kVersionText);
  case CL_DRIVER_VERSION:
    return query.writeString(CLSIM_VERSION);
  case CL_DEVICE_PROFILE:
    return query.writeString("FULL_PROFILE");
  case CL_DEVICE_PLATFORM:
    return query.writeValue<cl_platform_id>(getPlatform());
  case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
    return query.writeString("v0000-01-01-00"); // The specification's value for "none".
  case CL_DEVICE_OPENCL_C_VERSION:
    return query.writeString("OpenCL C 1.2 clsim");
  case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
    return query.writeList<cl_name_version>({{CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                                             {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                                             {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                                             {kOpenClVersion, "OpenCL C"}});
  case CL_DEVICE_OPENCL_C_FEATURES:
    return query.writeList(
        makeVersionedNames(getLanguageFeatures(), [](std::string_view) { return kOpenClVersion; }));
  case CL_DEVICE_EXTENSIONS:
    return query.writeString(fmt::to_string(fmt::join(getDeviceExtensions(), " ")));
  case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    return query.writeList(makeVersionedNames(getDeviceExtensions(), getExtensionVersion));
  case CL_DEVICE_BUILT_IN_KERNELS:
    return query.writeString("");
  case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    return query.writeEmpty();
  case CL_DEVICE_MAX_COMPUTE_UNITS:
    return query.writeValue<cl_uint>(model.residentGroups);
  case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    return query.writeValue<std::size_t>(model.limits.groupSize);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES:
    return query.writeList(
        std::vector<std::size_t>{model.limits.groupSize, model.limits.groupSize,
                                 std::min(model.limits.groupSize, model.limits.groupDepth)});
  case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
    return query.writeValue<std::size_t>(model.warpSize);
  case CL_DEVICE_MAX_NUM_SUB_GROUPS:
    return query.writeValue<cl_uint>(static_cast<cl_uint>(getSubGroupCount(model.limits.groupSize)));
  case CL_DEVICE_LOCAL_MEM_SIZE:
    return query.writeValue<cl_ulong>(model.limits.localBytes);
  case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
    // Programs size their work by this value, so report a typical GPU's 64 KiB. A launch may still pass more,
    // unless the user set a limit.
    return query.writeValue<cl_ulong>(
        model.limits.constantBytes == DeviceLimits().constantBytes ? 65536 : model.limits.constantBytes);
  case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
  case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
    // Report acceleration, because libraries use these built-ins only if they are fast, and those kernels
    // should be checked.
    return query.writeValue<cl_device_integer_dot_product_acceleration_properties_khr>(
        {CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE});
  default:
    if (!answerIdentityQuery(query) && !answerSpirvQuery(query) &&
        !answerFromTable(query, kConstantProperties))
      query.rejectUnknownName();
  }
}

void getHostTimer(cl_device_id device, cl_ulong* hostTimestamp) {
  requireDevice(device);
  requireNotNull(hostTimestamp, "host_timestamp");
  *hostTimestamp = getTimestamp();
}

void getDeviceAndHostTimer(cl_device_id device, cl_ulong* deviceTimestamp, cl_ulong* hostTimestamp) {
  getHostTimer(device, hostTimestamp);
  requireNotNull(deviceTimestamp, "device_timestamp");
  *deviceTimestamp = *hostTimestamp;
}

} // namespace

bool answerFromTable(const Query& query, std::span<const IntegerProperty> properties) {
  const auto row = std::ranges::find(properties, query.getName(), &IntegerProperty::name);
  if (row == properties.end())
    return false;
  if (row->byteCount == kUInt)
    query.writeValue<cl_uint>(static_cast<cl_uint>(row->value));
  else
    query.writeValue<cl_ulong>(row->value);
  return true;
}

void addDeviceEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clGetDeviceInfo, getDeviceInfo);
  CLSIM_ENTRY(clRetainDevice, requireDevice);
  CLSIM_ENTRY(clReleaseDevice, requireDevice);
  CLSIM_ENTRY(clRetainDeviceEXT, requireDevice);
  CLSIM_ENTRY(clReleaseDeviceEXT, requireDevice);
  CLSIM_ENTRY(clGetHostTimer, getHostTimer);
  CLSIM_ENTRY(clGetDeviceAndHostTimer, getDeviceAndHostTimer);
}

} // namespace clsim::icd

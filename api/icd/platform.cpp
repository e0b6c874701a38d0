#include "api/icd/platform.hpp"

#include "api/icd/entry.hpp"
#include "api/icd/query.hpp"
#include "api/icd/reporter.hpp"

#include <span>

namespace clsim::icd {
namespace {

void getPlatformIds(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != nullptr ? capacity == 0 : count == nullptr)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "there is no room for an answer");
  if (std::getenv(kJournalVariable) != nullptr)
    getReport().registerProcess();
  storeIfNotNull(platforms, getPlatform());
  storeIfNotNull(count, 1);
}

void getPlatformInfo(cl_platform_id platform, cl_uint name, std::size_t capacity, void* value,
                     std::size_t* size) {
  requirePlatform(platform);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_PLATFORM_PROFILE:
    return query.writeString("FULL_PROFILE");
  case CL_PLATFORM_VERSION:
    return query.writeString(kVersionText);
  case CL_PLATFORM_NUMERIC_VERSION:
    return query.writeValue<cl_version>(kOpenClVersion);
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR:
  case CL_PLATFORM_ICD_SUFFIX_KHR:
    return query.writeString("clsim");
  case CL_PLATFORM_EXTENSIONS:
    return query.writeString("cl_khr_icd");
  case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
    return query.writeValue<cl_name_version>({CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"});
  case CL_PLATFORM_HOST_TIMER_RESOLUTION:
    return query.writeValue<cl_ulong>(1);
  default:
    query.rejectUnknownName();
  }
}

void getDeviceIds(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                  cl_uint* count) {
  requirePlatform(platform);
  if (devices != nullptr ? capacity == 0 : count == nullptr)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "there is no room for an answer");
  storeIfNotNull(count, 0);
  requireDeviceOfType(type);
  storeIfNotNull(devices, getDevice());
  storeIfNotNull(count, 1);
}

void* findExtensionFunction(const char* name) {
  const cl_icd_dispatch& table = getDispatchTable();
  const std::string_view functionName = name != nullptr ? name : "";
  if (functionName == "clIcdGetPlatformIDsKHR")
    return reinterpret_cast<void*>(table.clGetPlatformIDs);
  if (functionName == "clGetPlatformInfo") // ocl-icd looks it up this way.
    return reinterpret_cast<void*>(table.clGetPlatformInfo);
  if (functionName == "clGetKernelSubGroupInfoKHR")
    return reinterpret_cast<void*>(table.clGetKernelSubGroupInfoKHR);
  if (functionName == "clGetKernelSuggestedLocalWorkSizeKHR")
    return getSuggestedLocalSizeEntry();
  if (functionName == "clCreateProgramWithILKHR")
    return reinterpret_cast<void*>(table.clCreateProgramWithIL);
  return nullptr;
}

template <class Handle>
Handle getStaticHandle() {
  static const cl_icd_dispatch* dispatch = &getDispatchTable();
  return reinterpret_cast<Handle>(&dispatch);
}

} // namespace

cl_platform_id getPlatform() {
  return getStaticHandle<cl_platform_id>();
}

cl_device_id getDevice() {
  return getStaticHandle<cl_device_id>();
}

void requirePlatform(cl_platform_id platform) {
  if (platform != nullptr && platform != getPlatform())
    throwInvalidUsage(CLSIM_CODE(INVALID_PLATFORM), "the platform is not one that clGetPlatformIDs gave");
}

void requireDevice(cl_device_id device) {
  if (device != getDevice())
    throwInvalidUsage(CLSIM_CODE(INVALID_DEVICE), "the device is not one that clGetDeviceIDs gave");
}

void requireDevices(cl_uint count, const cl_device_id* devices) {
  requireConsistentList(count, devices, "device_list");
  for (cl_device_id device : std::span(devices, count))
    requireDevice(device);
}

void requireDeviceOfType(cl_device_type type) {
  constexpr cl_device_type kSupportedTypes = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
  constexpr cl_device_type kOtherTypes =
      CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  if (type == 0 || (type != CL_DEVICE_TYPE_ALL && (type & ~(kSupportedTypes | kOtherTypes)) != 0))
    throwInvalidUsage(CLSIM_CODE(INVALID_DEVICE_TYPE), "{:#x} is not a device type", type);
  if ((type & kSupportedTypes) == 0)
    throwErrorCode(CLSIM_CODE(DEVICE_NOT_FOUND));
}

const DeviceModel& getSimulatedDevice() {
  // Hosts treat the compute unit count as the number of work-groups that are guaranteed to run concurrently.
  static const DeviceModel model = [] {
    const DeviceLimits limits = resolveDeviceModel(getHostOptions().launch.options).limits;
    return resolveDeviceModel(getHostOptions().launch.options, limits.groupSize, limits.localBytes);
  }();
  return model;
}

void addPlatformEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clGetPlatformIDs, getPlatformIds);
  CLSIM_ENTRY(clGetPlatformInfo, getPlatformInfo);
  CLSIM_ENTRY(clGetDeviceIDs, getDeviceIds);
  CLSIM_ENTRY(clUnloadPlatformCompiler, requirePlatform);
  table.clUnloadCompiler = []() -> cl_int { return CL_SUCCESS; };
  table.clGetExtensionFunctionAddress = findExtensionFunction;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return platform == getPlatform() ? findExtensionFunction(name) : nullptr;
  };
}

} // namespace clsim::icd

/// The library's only export. The loaders find everything else through it.
void* clGetExtensionFunctionAddress(const char* name) { // NOLINT(readability-inconsistent-declaration-*)
  return clsim::icd::findExtensionFunction(name);
}

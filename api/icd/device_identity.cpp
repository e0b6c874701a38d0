// The name, vendor and vendor-specific properties of the device. Libraries select kernels by these, so under
// `--like` they are those of the device that the preset models.

#include "api/icd/device.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/reporter.hpp"
#include "frontend/vendor_extensions.hpp"

#include <algorithm>
#include <array>

namespace clsim::icd {
namespace {

struct DeviceIdentity {
  DevicePreset preset;
  const char* name;
  cl_uint major = 0; ///< NVIDIA's compute capability or AMD's graphics IP version.
  cl_uint minor = 0;
  const char* boardName = ""; ///< AMD reports the chip as the device name, and the board separately.
};

/// The first row is the default for presets that have none.
constexpr auto kIdentities = std::to_array<DeviceIdentity>({
    {DevicePreset::None, "clsim simulated GPU"},
    {DevicePreset::Nvidia, "NVIDIA H200", 9, 0},
    {DevicePreset::NvidiaPascal, "GeForce GTX 1080", 6, 1},
    {DevicePreset::AmdGcn, "gfx900", 9, 0, "Radeon RX Vega"},
    {DevicePreset::AmdRdna, "gfx1030", 10, 3, "AMD Radeon RX 6900 XT"},
    {DevicePreset::Intel, "Intel(R) UHD Graphics 620"},
});

const DeviceIdentity& getDeviceIdentity() {
  const auto* row =
      std::ranges::find(kIdentities, getHostOptions().launch.options.like, &DeviceIdentity::preset);
  return row != kIdentities.end() ? *row : kIdentities.front();
}

struct VendorInfo {
  const char* name;
  cl_uint pciId;
};

/// Indexed by Vendor.
constexpr auto kVendorInfos = std::to_array<VendorInfo>({{"clsim", 0},
                                                         {"Advanced Micro Devices, Inc.", 0x1002},
                                                         {"Intel(R) Corporation", 0x8086},
                                                         {"NVIDIA Corporation", 0x10DE}});

/// Returns 16 bytes that are the same in every process and differ between presets.
std::array<cl_uchar, CL_UUID_SIZE_KHR> makeUuid(std::string_view text, DevicePreset preset = {}) {
  std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid{};
  std::ranges::copy(text.substr(0, uuid.size() - 1), uuid.begin());
  uuid.back() = static_cast<cl_uchar>(preset);
  return uuid;
}

/// Writes `value` as the result of `query`. Always returns true, meaning that the query was handled.
template <class T>
bool writeQueryResult(const Query& query, const std::type_identity_t<T>& value) {
  if constexpr (std::is_same_v<T, std::string>)
    query.writeString(value);
  else
    query.writeValue<T>(value);
  return true;
}

bool answerNvidiaQuery(const Query& query) {
  // NVIDIA's driver supports these queries, although the extension does not specify them.
  constexpr cl_device_info kCopyEngines = 0x4007;
  constexpr cl_device_info kPciBus = 0x4008;
  constexpr cl_device_info kPciSlot = 0x4009;
  constexpr cl_device_info kPciDomain = 0x400A;
  const auto properties = std::to_array<IntegerProperty>({
      {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, kUInt, getDeviceIdentity().major},
      {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, kUInt, getDeviceIdentity().minor},
      {CL_DEVICE_REGISTERS_PER_BLOCK_NV, kUInt, 65536},
      {CL_DEVICE_WARP_SIZE_NV, kUInt, getSimulatedDevice().warpSize},
      {CL_DEVICE_GPU_OVERLAP_NV, kUInt, 1},
      {CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, kUInt, 0},
      {CL_DEVICE_INTEGRATED_MEMORY_NV, kUInt, 0},
      {kCopyEngines, kUInt, 1},
      {kPciBus, kUInt, 0},
      {kPciSlot, kUInt, 0},
      {kPciDomain, kUInt, 0},
  });
  return answerFromTable(query, properties);
}

bool answerAmdQuery(const Query& query) {
  // The OpenCL headers do not define these.
  constexpr cl_device_info kRealTimeQueues = 0x404D;
  constexpr cl_device_info kRealTimeUnits = 0x404E;
  const bool isGcn = getDeviceIdentity().preset == DevicePreset::AmdGcn;
  const DeviceLimits& limits = getSimulatedDevice().limits;
  const auto properties = std::to_array<IntegerProperty>({
      {CL_DEVICE_GFXIP_MAJOR_AMD, kUInt, getDeviceIdentity().major},
      {CL_DEVICE_GFXIP_MINOR_AMD, kUInt, getDeviceIdentity().minor},
      {CL_DEVICE_WAVEFRONT_WIDTH_AMD, kUInt, getSimulatedDevice().warpSize},
      {CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD, kUInt, 4},
      {CL_DEVICE_SIMD_WIDTH_AMD, kUInt, isGcn ? 16U : 32U},
      {CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD, kUInt, 1},
      {CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD, kUInt, 1},
      {CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD, kUInt, 1},
      {CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD, kUInt, 1},
      {CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD, kUInt, 256},
      {CL_DEVICE_LOCAL_MEM_BANKS_AMD, kUInt, 32},
      {CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD, kUInt, limits.localBytes},
      {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD, kULong, limits.groupSize},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, kULong, limits.groupSize},
      {CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD, kULong, 16384},
      {CL_DEVICE_PROFILING_TIMER_OFFSET_AMD, kULong, 0},
      {CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD, kUInt, 0},
      {CL_DEVICE_PCIE_ID_AMD, kUInt, 0},
      {kRealTimeQueues, kUInt, 0},
      {kRealTimeUnits, kUInt, 0},
  });
  switch (query.getName()) {
  case CL_DEVICE_BOARD_NAME_AMD:
    return writeQueryResult<std::string>(query, getDeviceIdentity().boardName);
  case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD: // In KiB: the total, and the largest free block.
    return writeQueryResult<std::array<std::size_t, 2>>(
        query, {kGlobalMemoryBytes >> 10U, kMaxAllocationBytes >> 10U});
  case CL_DEVICE_TOPOLOGY_AMD: // 1 means PCI Express; some header versions have no name for it.
    return writeQueryResult<std::array<cl_uint, 6>>(query, {1});
  default:
    return answerFromTable(query, properties);
  }
}

bool answerIntelQuery(const Query& query) {
  return query.getName() == CL_DEVICE_SUB_GROUP_SIZES_INTEL &&
         writeQueryResult<std::array<std::size_t, 3>>(query, {8, 16, 32});
}

} // namespace

bool answerIdentityQuery(const Query& query) {
  const Vendor vendor = getVendor(getDeviceIdentity().preset);
  const VendorInfo& vendorInfo = kVendorInfos[static_cast<std::size_t>(vendor)];
  using Uuid = decltype(makeUuid({}));
  switch (query.getName()) {
  case CL_DEVICE_NAME:
    return writeQueryResult<std::string>(query, getDeviceIdentity().name);
  case CL_DEVICE_VENDOR:
    return writeQueryResult<std::string>(query, vendorInfo.name);
  case CL_DEVICE_VENDOR_ID:
    return writeQueryResult<cl_uint>(query, vendorInfo.pciId);
  case CL_DEVICE_UUID_KHR:
    return writeQueryResult<Uuid>(query, makeUuid("clsim device", getHostOptions().launch.options.like));
  case CL_DRIVER_UUID_KHR:
    return writeQueryResult<Uuid>(query, makeUuid("clsim " CLSIM_VERSION));
  case CL_DEVICE_LUID_KHR: // Only Windows has these three.
    return writeQueryResult<std::array<cl_uchar, CL_LUID_SIZE_KHR>>(query, {});
  case CL_DEVICE_LUID_VALID_KHR:
  case CL_DEVICE_NODE_MASK_KHR:
    return writeQueryResult<cl_uint>(query, 0);
  default:
    return (vendor == Vendor::Nvidia && answerNvidiaQuery(query)) ||
           (vendor == Vendor::Amd && answerAmdQuery(query)) ||
           (vendor == Vendor::Intel && answerIntelQuery(query));
  }
}

} // namespace clsim::icd

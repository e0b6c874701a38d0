#include "features/gpu-diff/devices/protocol.hpp"

#include <nlohmann/json.hpp>

/// Serializes bytes as one binary string, not as an array of numbers.
template <>
struct nlohmann::adl_serializer<clsim::DeviceBytes> {
  // NOLINTBEGIN(readability-identifier-naming): the library's names.
  static void to_json(json& value, const clsim::DeviceBytes& bytes) { value = json::binary(bytes); }
  static void from_json(const json& value, clsim::DeviceBytes& bytes) { bytes = value.get_binary(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace clsim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceLimits, groupSize, localBytes, constantBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, index, name, platform, driver, version, type, computeUnitCount,
                                   warpSize, preset, limits, addressBits, subGroupSize, maxKernelGroupSize)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NDRange, dimensions, global, local, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageFormat, order, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageLayout, shape, format, width, height, depth, rowPitch, slicePitch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceArgument, kind, bytes, parameter, access, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceOutputs, memory, printed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceJob, text, kernel, range, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerRequest, kind, deviceIndex, repeatCount, job, buildOptions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerReply, kind, devices, outputs, message)

DeviceBytes encodeMessage(const WorkerRequest& request) {
  return nlohmann::json::to_cbor(request);
}

DeviceBytes encodeMessage(const WorkerReply& reply) {
  return nlohmann::json::to_cbor(reply);
}

WorkerRequest decodeRequest(const DeviceBytes& bytes) {
  return nlohmann::json::from_cbor(bytes).get<WorkerRequest>();
}

WorkerReply decodeReply(const DeviceBytes& bytes) {
  return nlohmann::json::from_cbor(bytes).get<WorkerReply>();
}

} // namespace clsim

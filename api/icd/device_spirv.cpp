// The device queries about SPIR-V. A build without the translator reports no support.

#include "api/icd/device.hpp"

#include "frontend/spirv/translator.hpp"

#include <fmt/ranges.h>

#include <array>

namespace clsim::icd {
namespace {

// From cl_khr_spirv_queries and OpenCL 3.1, which are newer than Debian's headers.
constexpr cl_uint kInstructionSetsQuery = 0x12B9;
constexpr cl_uint kExtensionsQuery = 0x12BA;
constexpr cl_uint kCapabilitiesQuery = 0x12BB;

// clang-format off
constexpr auto kCapabilityNumbers = std::to_array<cl_uint>({
    4, 5, 6, 7, 38,             // Addresses, Linkage, Kernel, Vector16, GenericPointer
    8, 9, 10,                   // Float16Buffer, Float16, Float64
    39, 22, 11, 12,             // Int8, Int16, Int64, Int64Atomics
    13, 14, 20,                 // ImageBasic, ImageReadWrite, LiteralSampler
    43, 44, 46, 47,             // Sampled1D, Image1D, SampledBuffer, ImageBuffer
    18, 61, 62, 63, 64, 65, 66, // Groups; GroupNonUniform, with Vote, Arithmetic, Ballot and both Shuffles
    67, 6026,                   // GroupNonUniformClustered, GroupNonUniformRotateKHR
    6017, 6018, 6019,           // DotProductInput4x8Bit, the same Packed, DotProduct
    6033, 6034, 5612, 5613,     // AtomicFloat32AddEXT, the same of 64 bits, and both with MinMax
    6025, 5629,                 // BitInstructions, ExpectAssumeKHR
});
// clang-format on

std::vector<cl_name_version> getSpirvVersions() {
  std::vector<cl_name_version> list;
  for (unsigned minor = 0; minor <= spirv::kMaxMinorVersion && spirv::hasTranslator(); ++minor)
    list.push_back({CL_MAKE_VERSION(1U, minor, 0U), "SPIR-V"});
  return list;
}

std::string formatSpirvVersions() {
  std::vector<std::string> names;
  for (const cl_name_version& entry : getSpirvVersions())
    names.push_back(fmt::format("SPIR-V_1.{}", CL_VERSION_MINOR(entry.version)));
  return fmt::to_string(fmt::join(names, " "));
}

template <class Entry>
std::vector<Entry> selectIfSpirvSupported(const std::vector<Entry>& list) {
  return spirv::hasTranslator() ? list : std::vector<Entry>();
}

} // namespace

std::vector<std::string_view> getSpirvExtensions() {
  return selectIfSpirvSupported<std::string_view>(
      {"cl_khr_il_program", "cl_khr_spirv_no_integer_wrap_decoration", "cl_khr_spirv_queries"});
}

bool answerSpirvQuery(const Query& query) {
  switch (query.getName()) {
  case CL_DEVICE_IL_VERSION:
    query.writeString(formatSpirvVersions());
    return true;
  case CL_DEVICE_ILS_WITH_VERSION:
    query.writeList(getSpirvVersions());
    return true;
  case kInstructionSetsQuery:
    query.writeList(selectIfSpirvSupported<const char*>({"OpenCL.std", "OpenCL.DebugInfo.100"}));
    return true;
  case kExtensionsQuery:
    query.writeList(selectIfSpirvSupported<const char*>(
        {"SPV_EXT_shader_atomic_float_add", "SPV_EXT_shader_atomic_float_min_max", "SPV_KHR_bit_instructions",
         "SPV_KHR_expect_assume", "SPV_KHR_integer_dot_product", "SPV_KHR_no_integer_wrap_decoration",
         "SPV_KHR_subgroup_rotate"}));
    return true;
  case kCapabilitiesQuery:
    query.writeList(selectIfSpirvSupported<cl_uint>({kCapabilityNumbers.begin(), kCapabilityNumbers.end()}));
    return true;
  default:
    return false;
  }
}

} // namespace clsim::icd

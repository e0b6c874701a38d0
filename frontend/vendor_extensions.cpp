#include "frontend/vendor_extensions.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include <fmt/core.h>

namespace clsim {
namespace {

using StringList = std::initializer_list<std::string_view>;

const StringList kAllWidths = {"", "2", "3", "4", "8", "16"};
const StringList kUpToEightRows = {"", "2", "4", "8"};
const StringList kUpToSixteenRows = {"", "2", "4", "8", "16"};

/// Declares `prototype` for every combination of `names`, `widths` and `types`, which replace {0}, {1} and
/// {2}.
std::string declareOverloads(std::string_view prototype, StringList names, StringList widths = kAllWidths,
                             StringList types = {""}) {
  std::string text;
  for (const std::string_view name : names)
    for (const std::string_view type : types)
      for (const std::string_view width : widths)
        text += fmt::format("__attribute__((overloadable)) {};\n",
                            fmt::format(fmt::runtime(prototype), name, width, type));
  return text;
}

std::string declareMediaOps() {
  return declareOverloads("uint{1} amd_{0}(uint{1}, uint{1}, uint{1})",
                          {"bitalign", "bytealign", "lerp", "sad", "sadhi"}) +
         declareOverloads("float{1} amd_{0}(uint{1})", {"unpack0", "unpack1", "unpack2", "unpack3"}) +
         declareOverloads("uint amd_{0}(float4)", {"pack"}, {""}) +
         declareOverloads("uint amd_{0}(uint4, uint4, uint)", {"sad4"}, {""});
}

std::string declareMediaOps2() {
  return declareOverloads("uint{1} amd_{0}(uint{1}, uint{1}, uint{1})", {"msad", "sadw", "sadd"}) +
         declareOverloads("ulong{1} amd_{0}(ulong{1}, uint{1}, ulong{1})", {"qsad", "mqsad"}) +
         declareOverloads("uint{1} amd_{0}(uint{1}, uint{1})", {"bfm"}) +
         declareOverloads("{2}{1} amd_{0}({2}{1}, uint{1}, uint{1})", {"bfe"}, kAllWidths, {"int", "uint"}) +
         declareOverloads("{2}{1} amd_{0}({2}{1}, {2}{1}, {2}{1})", {"min3", "max3", "median3"}, kAllWidths,
                          {"int", "uint", "float"});
}

std::string declareIntelShuffles(StringList widths, StringList types) {
  return declareOverloads("{2}{1} intel_sub_group_{0}({2}{1}, uint)", {"shuffle", "shuffle_xor"}, widths,
                          types) +
         declareOverloads("{2}{1} intel_sub_group_{0}({2}{1}, {2}{1}, uint)", {"shuffle_up", "shuffle_down"},
                          widths, types);
}

/// Declares Intel's block reads and writes of `type`. `suffix` is the part of the function name that encodes
/// the type, such as "_us".
std::string declareIntelBlocks(std::string_view suffix, std::string_view type, StringList rowCounts,
                               StringList sources, StringList destinations) {
  return declareOverloads(fmt::format("{}{{1}} intel_sub_group_block_read{{0}}{{1}}({{2}})", type), {suffix},
                          rowCounts, sources) +
         declareOverloads(fmt::format("void intel_sub_group_block_write{{0}}{{1}}({{2}}, {}{{1}})", type),
                          {suffix}, rowCounts, destinations);
}

std::string declareIntelBufferBlocks(std::string_view space, std::string_view suffix, std::string_view type,
                                     StringList rowCounts) {
  const std::string pointer = fmt::format("{} {} *", space, type);
  return declareIntelBlocks(suffix, type, rowCounts, {"const " + pointer}, {pointer});
}

std::string declareIntelGlobalBlocks(std::string_view suffix, std::string_view type,
                                     StringList rowCounts = kUpToEightRows) {
  constexpr std::string_view kReadWrite = "__read_write image2d_t, int2";
  return declareIntelBufferBlocks("__global", suffix, type, rowCounts) +
         declareIntelBlocks(suffix, type, rowCounts, {"__read_only image2d_t, int2"},
                            {"__write_only image2d_t, int2"}) +
         "#ifdef __opencl_c_read_write_images\n" +
         declareIntelBlocks(suffix, type, rowCounts, {kReadWrite}, {kReadWrite}) + "#endif\n";
}

std::string declareIntelSubGroups() {
  return declareIntelShuffles(kAllWidths, {"int", "uint", "float"}) +
         declareIntelShuffles({""}, {"long", "ulong", "half", "double"}) +
         declareIntelGlobalBlocks("", "uint");
}

/// Declares the built-ins of `cl_intel_subgroups_char` or `cl_intel_subgroups_short` for its two types.
std::string declareIntelNarrowTypes(std::string_view suffix, std::string_view signedType,
                                    std::string_view unsignedType) {
  const StringList types = {signedType, unsignedType};
  return declareIntelShuffles(kAllWidths, types) +
         declareOverloads("{2}{1} intel_sub_group_{0}({2}{1}, uint)", {"broadcast"}, kAllWidths, types) +
         declareOverloads("{2} intel_sub_group_{0}_{1}({2})", {"reduce", "scan_inclusive", "scan_exclusive"},
                          {"add", "min", "max"}, types) +
         declareIntelGlobalBlocks(suffix, unsignedType, kUpToSixteenRows) +
         declareIntelGlobalBlocks("_ui", "uint");
}

std::string declareIntelLocalBlocks() {
  return declareIntelBufferBlocks("__local", "", "uint", kUpToEightRows) +
         declareIntelBufferBlocks("__local", "_ui", "uint", kUpToEightRows) +
         declareIntelBufferBlocks("__local", "_uc", "uchar", kUpToSixteenRows) +
         declareIntelBufferBlocks("__local", "_us", "ushort", kUpToSixteenRows) +
         declareIntelBufferBlocks("__local", "_ul", "ulong", kUpToEightRows);
}

constexpr auto kVendorExtensions = std::to_array<VendorExtension>({
    {"cl_amd_device_attribute_query", Vendor::Amd},
    {"cl_amd_media_ops", Vendor::Amd, declareMediaOps},
    {"cl_amd_media_ops2", Vendor::Amd, declareMediaOps2},
    {"cl_intel_required_subgroup_size", Vendor::Intel},
    {"cl_intel_subgroups", Vendor::Intel, declareIntelSubGroups},
    {"cl_intel_subgroups_char", Vendor::Intel,
     [] { return declareIntelNarrowTypes("_uc", "char", "uchar"); }},
    {"cl_intel_subgroups_short", Vendor::Intel,
     [] { return declareIntelNarrowTypes("_us", "short", "ushort"); }},
    {"cl_intel_subgroups_long", Vendor::Intel,
     [] { return declareIntelGlobalBlocks("_ul", "ulong") + declareIntelGlobalBlocks("_ui", "uint"); }},
    {"cl_intel_subgroup_local_block_io", Vendor::Intel, declareIntelLocalBlocks},
    {"cl_nv_compiler_options", Vendor::Nvidia},
    {"cl_nv_device_attribute_query", Vendor::Nvidia},
    {"cl_nv_pragma_unroll", Vendor::Nvidia},
});

} // namespace

std::span<const VendorExtension> getVendorExtensions() {
  return kVendorExtensions;
}

const VendorExtension* findVendorExtension(std::string_view name) {
  const auto* found = std::ranges::find(kVendorExtensions, name, &VendorExtension::name);
  return found != kVendorExtensions.end() ? found : nullptr;
}

Vendor getVendor(DevicePreset preset) {
  switch (preset) {
  case DevicePreset::Nvidia:
  case DevicePreset::NvidiaPascal:
    return Vendor::Nvidia;
  case DevicePreset::AmdGcn:
  case DevicePreset::AmdRdna:
    return Vendor::Amd;
  case DevicePreset::Intel:
    return Vendor::Intel;
  case DevicePreset::Cpu:
  case DevicePreset::None:
    break;
  }
  return Vendor::None;
}

std::vector<std::string_view> getPresetExtensions(DevicePreset preset) {
  std::vector<std::string_view> names;
  for (const VendorExtension& extension : kVendorExtensions)
    if (extension.vendor == getVendor(preset))
      names.push_back(extension.name);
  return names;
}

} // namespace clsim

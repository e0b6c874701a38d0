#include "frontend/language.hpp"

#include "clsim/error.hpp"
#include "frontend/vendor_extensions.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

namespace clsim {
namespace {

constexpr auto kExtensions = std::to_array<std::string_view>({"cl_khr_byte_addressable_store",
                                                              "cl_khr_global_int32_base_atomics",
                                                              "cl_khr_global_int32_extended_atomics",
                                                              "cl_khr_local_int32_base_atomics",
                                                              "cl_khr_local_int32_extended_atomics",
                                                              "cl_khr_int64_base_atomics",
                                                              "cl_khr_int64_extended_atomics",
                                                              "cl_khr_fp16",
                                                              "cl_khr_fp64",
                                                              "cl_khr_3d_image_writes",
                                                              "cl_khr_depth_images",
                                                              "cl_khr_image2d_from_buffer",
                                                              "cl_khr_subgroups",
                                                              "cl_khr_subgroup_extended_types",
                                                              "cl_khr_subgroup_non_uniform_vote",
                                                              "cl_khr_subgroup_ballot",
                                                              "cl_khr_subgroup_non_uniform_arithmetic",
                                                              "cl_khr_subgroup_shuffle",
                                                              "cl_khr_subgroup_shuffle_relative",
                                                              "cl_khr_subgroup_clustered_reduce",
                                                              "cl_khr_subgroup_rotate",
                                                              "cl_khr_extended_bit_ops",
                                                              "cl_khr_integer_dot_product",
                                                              "cl_ext_float_atomics"});

constexpr auto kFeatures = std::to_array<std::string_view>(
    {"__opencl_c_3d_image_writes", "__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_order_seq_cst",
     "__opencl_c_atomic_scope_all_devices", "__opencl_c_atomic_scope_device", "__opencl_c_fp64",
     "__opencl_c_generic_address_space", "__opencl_c_images", "__opencl_c_int64",
     "__opencl_c_program_scope_global_variables", "__opencl_c_read_write_images", "__opencl_c_subgroups",
     "__opencl_c_work_group_collective_functions", "__opencl_c_integer_dot_product_input_4x8bit",
     "__opencl_c_integer_dot_product_input_4x8bit_packed"});

/// Findings refer to the unoptimized source, so options that only affect code generation are accepted and
/// ignored.
constexpr auto kIgnoredOptions = std::to_array<std::string_view>(
    {"-cl-opt-disable", "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-unsafe-math-optimizations",
     "-cl-finite-math-only", "-cl-denorms-are-zero", "-cl-fp32-correctly-rounded-divide-sqrt",
     "-cl-strict-aliasing", "-cl-no-subgroup-ifp", "-cl-kernel-arg-info", "-g", "-O0", "-O1", "-O2", "-O3"});

constexpr auto kLanguageVersions = std::to_array<std::string_view>(
    {"CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1", "CLC++", "CLC++1.0", "CLC++2021"});

void addBuildOptions(const std::vector<std::string>& options, std::vector<std::string>& arguments) {
  for (auto option = options.begin(); option != options.end(); ++option) {
    const std::string_view flag = *option;
    if (flag == "-D" || flag == "-U" || flag == "-I") {
      if (++option == options.end())
        throw InputError(fmt::format("the build option '{}' needs a value", flag));
      arguments.insert(arguments.end(), {std::string(flag), *option});
    } else if (flag.starts_with("-cl-std=")) {
      if (!llvm::is_contained(kLanguageVersions, flag.substr(flag.find('=') + 1)))
        throw InputError(fmt::format("'{}' is not a valid OpenCL C version; the choices are CL1.0, CL1.1, "
                                     "CL1.2, CL2.0, CL3.0, CL3.1, CLC++1.0 and CLC++2021",
                                     flag));
      // Clang does not support OpenCL C 3.1, which is 3.0 plus extensions that clsim always enables.
      arguments.emplace_back(flag == "-cl-std=CL3.1" ? "-cl-std=CL3.0" : flag);
    } else if (flag.starts_with("-D") || flag.starts_with("-U") || flag.starts_with("-I") ||
               flag.starts_with("-W") || flag == "-w" || flag == "-cl-single-precision-constant" ||
               flag == "-cl-uniform-work-group-size") {
      arguments.emplace_back(flag);
    } else if (flag == "-cl-fast-relaxed-math") {
      arguments.emplace_back("-D__FAST_RELAXED_MATH__=1");
    } else if (!llvm::is_contained(kIgnoredOptions, flag) && !flag.starts_with("-cl-nv-") &&
               !flag.starts_with("-cl-intel-") && !flag.starts_with(kExtensionsOption)) {
      throw InputError(fmt::format("'{}' is not an OpenCL build option", flag));
    }
  }
}

std::string_view getLanguageVersion(const BuildRequest& request) {
  constexpr std::string_view kOption = "-cl-std=";
  const auto lastOption = std::find_if(request.options.rbegin(), request.options.rend(),
                                       [&](const std::string& flag) { return flag.starts_with(kOption); });
  return lastOption != request.options.rend() ? std::string_view(*lastOption).substr(kOption.size())
                                              : "CL1.2";
}

std::vector<std::string_view> getEnabledVendorExtensions(const BuildRequest& request) {
  std::vector<std::string_view> enabled;
  for (llvm::StringRef option : request.options) {
    if (!option.consume_front(kExtensionsOption))
      continue;
    for (llvm::StringRef name : llvm::split(option, ',')) {
      const bool isEnabling = name.consume_front("+");
      if (!isEnabling && !name.consume_front("-"))
        throw InputError(
            fmt::format("each name in '{}' must be prefixed with '+' or '-'", kExtensionsOption));
      if (findVendorExtension(name) != nullptr) {
        std::erase(enabled, std::string_view(name));
        if (isEnabling)
          enabled.push_back(name);
      } else if (isEnabling !=
                 (llvm::is_contained(kExtensions, name.str()) || llvm::is_contained(kFeatures, name.str()))) {
        throw Unsupported(fmt::format("clsim cannot turn {} '{}'", isEnabling ? "on" : "off", name.str()));
      }
    }
  }
  return enabled;
}

} // namespace

std::span<const std::string_view> getSupportedExtensions() {
  return kExtensions;
}

std::span<const std::string_view> getSupportedFeatures() {
  return kFeatures;
}

void enableVendorExtensions(DevicePreset preset, BuildRequest& request) {
  const std::vector<std::string_view> names = getPresetExtensions(preset);
  const std::string option = fmt::format("{}+{}", kExtensionsOption, fmt::join(names, ",+"));
  if (!names.empty() && !llvm::is_contained(request.options, option))
    request.options.insert(request.options.begin(), option);
}

std::string formatExtensionPragma(std::string_view extension, std::string_view state) {
  return fmt::format("#pragma OPENCL EXTENSION {} : {}\n", extension, state);
}

bool isCxx(const BuildRequest& request) {
  return getLanguageVersion(request).starts_with("CLC++");
}

std::string generatePrelude(const BuildRequest& request) {
  std::string text = "#ifndef CL_VERSION_3_1\n#define CL_VERSION_3_1 310\n#endif\n";
  if (getLanguageVersion(request) == "CL3.1")
    text += "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n";
  for (const char* macro :
       {"cl_ext_image_raw10_raw12", "cl_khr_kernel_clock", "__opencl_c_kernel_clock_scope_device",
        "__opencl_c_kernel_clock_scope_work_group", "__opencl_c_kernel_clock_scope_sub_group"})
    text += fmt::format("#undef {}\n", macro);
  for (const std::string_view name : getEnabledVendorExtensions(request))
    text += formatExtensionPragma(name, "enable");
  return text;
}

std::vector<std::string> buildClangArguments(const BuildRequest& request) {
  // With `cl_clang_storage_class_specifiers`, Clang allows `static` before OpenCL C 1.2, as drivers do.
  std::string extensionOption = "-cl-ext=-all,+cl_clang_storage_class_specifiers";
  for (const auto& names : {getSupportedExtensions(), getSupportedFeatures()})
    for (const std::string_view name : names)
      extensionOption += fmt::format(",+{}", name);
  for (const char* space : {"global", "local"}) {
    extensionOption += fmt::format(",+__opencl_c_ext_fp16_{}_atomic_load_store", space);
    for (const int bits : {16, 32, 64})
      for (const char* operations : {"add", "min_max"})
        extensionOption += fmt::format(",+__opencl_c_ext_fp{}_{}_atomic_{}", bits, space, operations);
  }

  // -O1, because at -O0 Clang drops the bodies of non-extern `inline` functions. Lifetime markers are
  // disabled because they add cleanup blocks, which obscure the source's nesting; debug records mark the
  // declarations instead.
  std::vector<std::string> arguments = {"-triple",
                                        "spir64-unknown-unknown",
                                        "-x",
                                        isCxx(request) ? "clcpp" : "cl",
                                        "-cl-std=CL1.2",
                                        "-O1",
                                        "-disable-llvm-passes",
                                        "-disable-lifetime-markers",
                                        "-discard-value-names",
                                        "-finclude-default-header",
                                        "-fdeclare-opencl-builtins",
                                        "-nostdsysteminc",
                                        "-nobuiltininc",
                                        "-internal-isystem",
                                        std::string(kBuiltinHeaderDirectory),
                                        "-include",
                                        fmt::format("{}/{}", kBuiltinHeaderDirectory, kPreludeName),
                                        "-cl-kernel-arg-info",
                                        "-debug-info-kind=limited",
                                        "-dwarf-version=4",
                                        "-fdebug-compilation-dir=.",
                                        "-ferror-limit",
                                        "20",
                                        "-D__OPENCL_VERSION__=300",
                                        "-D__IMAGE_SUPPORT__=1",
                                        extensionOption,
                                        request.fpContract ? "-ffp-contract=on" : "-ffp-contract=off"};
  // Clang defines these macros only from OpenCL C 2.0 on, but drivers define them in every language version.
  for (const auto& names : {getSupportedExtensions(), getSupportedFeatures()})
    for (const std::string_view name : names)
      if (name.starts_with("cl_khr_subgroup") || name.ends_with("_bit_ops") ||
          name.ends_with("_from_buffer") || name.find("dot_product") != name.npos)
        arguments.push_back(fmt::format("-D{}=1", name));
  addBuildOptions(request.options, arguments);
  return arguments;
}

} // namespace clsim

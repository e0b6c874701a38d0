#include "frontend/unsupported_features.hpp"

#include "clsim/error.hpp"
#include "frontend/vendor_extensions.hpp"

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::string_view kInlineAssembly = "inline assembly, such as PTX";
constexpr std::string_view kPipes = "pipes";
constexpr std::string_view kDeviceEnqueue = "blocks or device-side enqueue";

/// The space-separated identifiers that belong to an unsupported feature. A trailing `*` matches any suffix.
struct FeatureIdentifiers {
  std::string_view feature;
  std::string_view patterns;
};

constexpr auto kUnsupportedFeatures = std::to_array<FeatureIdentifiers>({
    {kInlineAssembly, "asm"},
    {kPipes, "read_pipe write_pipe reserve_id_t reserve_read_pipe reserve_write_pipe get_pipe_*"},
    {kDeviceEnqueue,
     "enqueue_kernel enqueue_marker get_default_queue queue_t clk_event_t ndrange_t ndrange_1D "
     "ndrange_2D ndrange_3D get_kernel_work_group_size"},
});

/// The built-ins of unsupported extensions and vendor compilers. An identifier belongs to the first row that
/// matches it.
constexpr auto kUnsupportedExtensions = std::to_array<FeatureIdentifiers>({
    {"cl_khr_extended_async_copies", "async_work_group_copy_2D2D async_work_group_copy_3D3D"},
    {"cl_khr_async_work_group_copy_fence", "async_work_group_copy_fence"},
    {"cl_khr_gl_msaa_sharing", "get_image_num_samples image2d_msaa_* image2d_array_msaa_*"},
    {"cl_khr_kernel_clock", "clock_read_*"},
    {"cl_khr_mipmap_image", "get_image_num_mip_levels"},
    {"cl_khr_work_group_uniform_arithmetic",
     "work_group_reduce_mul work_group_reduce_and work_group_reduce_or work_group_reduce_xor "
     "work_group_reduce_logical_* work_group_scan_inclusive_mul work_group_scan_inclusive_and "
     "work_group_scan_inclusive_or work_group_scan_inclusive_xor work_group_scan_inclusive_logical_* "
     "work_group_scan_exclusive_mul work_group_scan_exclusive_and work_group_scan_exclusive_or "
     "work_group_scan_exclusive_xor work_group_scan_exclusive_logical_*"},
    {"cl_amd_popcnt", "popcnt"},
    {"cl_arm_core_id", "arm_get_core_id"},
    {"cl_arm_integer_dot_product", "arm_dot arm_dot_acc arm_dot_acc_sat"},
    {"cl_arm_matrix_multiply", "arm_matrix_multiply"},
    {"cl_intel_bfloat16_conversions", "intel_convert_*"},
    {"cl_intel_device_side_avc_motion_estimation", "intel_sub_group_avc_*"},
    {"cl_intel_media_block_io", "intel_sub_group_media_block_*"},
    {"cl_intel_split_work_group_barrier", "intel_work_group_barrier_*"},
    {"cl_intel_subgroup_2d_block_io", "intel_sub_group_2d_block_*"},
    {"cl_intel_subgroup_buffer_prefetch", "intel_sub_group_block_prefetch*"},
    {"AMD's compiler", "__builtin_amdgcn_* __ockl_* __ocml_*"},
    {"Imagination's extensions", "img_bit_interleave img_dot_interleaved* img_matmul_* img_swap_*"},
    {"Intel's compiler", "__builtin_IB_*"},
    {"NVIDIA's compiler", "__nvvm_* __nv_*"},
    {"Qualcomm's extensions", "qcom_*"},
});

std::string_view findFeature(llvm::StringRef name, std::span<const FeatureIdentifiers> table) {
  for (const auto& [feature, patterns] : table)
    for (llvm::StringRef pattern : llvm::split(patterns, ' '))
      if (pattern.consume_back("*") ? name.starts_with(pattern) : name == pattern)
        return feature;
  return {};
}

std::string formatUnsupported(std::string_view feature) {
  return fmt::format("clsim does not simulate {}", feature);
}

std::string formatUnsupported(llvm::StringRef name, std::string_view feature) {
  return formatUnsupported(fmt::format("'{}', of {}", name.str(), feature));
}

/// Returns the error message if the undeclared `name` belongs to an unsupported or disabled feature, or else
/// an empty string. `hasTypoCorrection` is set if Clang suggested a similar name.
std::string diagnoseUnknownName(llvm::StringRef name, bool hasTypoCorrection) {
  if (const std::string_view feature = findFeature(name, kUnsupportedFeatures); !feature.empty())
    return formatUnsupported(feature);
  if (const std::string_view extension = findFeature(name, kUnsupportedExtensions); !extension.empty())
    return formatUnsupported(name, extension);
  for (const VendorExtension& extension : getVendorExtensions())
    if (extension.generateDeclarations().find(fmt::format(" {}(", name.str())) != std::string::npos)
      return fmt::format(
          "'{0}' needs {1}, which is off: use --like {2}, or #pragma OPENCL EXTENSION {1} : enable",
          name.str(), extension.name, extension.vendor == Vendor::Amd ? "amd-gcn" : "intel");
  return name.starts_with("intel_") && !hasTypoCorrection ? formatUnsupported(name, "Intel's extensions")
                                                          : "";
}

/// Returns the error message for the unsupported feature that caused `error`, or an empty string if `error`
/// is a bug in the program.
std::string diagnoseUnsupportedFeature(const clang::Diagnostic& error) {
  const clang::SourceManager& sources = error.getSourceManager();
  const auto [file, offset] = sources.getDecomposedSpellingLoc(error.getLocation());
  const llvm::StringRef text = sources.getBufferData(file);
  const llvm::StringRef name =
      text.substr(offset).take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
  switch (error.getID()) {
  case clang::diag::err_asm_invalid_input_constraint:
  case clang::diag::err_asm_invalid_output_constraint:
  case clang::diag::err_asm_invalid_escape:
  case clang::diag::err_asm_unknown_register_name:
    return formatUnsupported(kInlineAssembly);
  case clang::diag::err_blocks_disable:
    return formatUnsupported(kDeviceEnqueue);
  case clang::diag::err_opencl_unknown_type_specifier:
  case clang::diag::err_unknown_typename:
  case clang::diag::err_unknown_typename_suggest:
    return name == "pipe" ? formatUnsupported(kPipes) : diagnoseUnknownName(name, true);
  case clang::diag::err_undeclared_var_use_suggest:
    return diagnoseUnknownName(name, true);
  case clang::diag::err_undeclared_var_use:
  case clang::diag::err_opencl_requires_extension:
  case clang::diag::warn_builtin_unknown:
    return diagnoseUnknownName(name, false);
  case clang::diag::err_ovl_no_viable_function_in_call:
    // This extension only adds overloads, so its name in the source text is the only indication of its use.
    return (name.starts_with("read_image") || name.starts_with("write_image")) &&
                   text.contains("cl_khr_mipmap_image")
               ? formatUnsupported("mipmaps (cl_khr_mipmap_image)")
               : "";
  default:
    return {};
  }
}

} // namespace

void UnsupportedFeatureDetector::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                                  const clang::Diagnostic& diagnostic) {
  TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  if (level < clang::DiagnosticsEngine::Error || diagnostic.getLocation().isInvalid())
    return;
  if (std::string message = diagnoseUnsupportedFeature(diagnostic);
      !message.empty() && !llvm::is_contained(messages_, message))
    messages_.push_back(std::move(message));
}

void UnsupportedFeatureDetector::throwIfUnsupported(const std::string& log) const {
  if (!messages_.empty())
    throw Unsupported(log + llvm::join(messages_, "\n"));
}

} // namespace clsim

#pragma once

// A vendor extension is disabled until `--like`, `-cl-ext` or its pragma enables it, so that portable code
// does not take a vendor-specific path.

#include "core/run_options.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

enum class Vendor : std::uint8_t { None, Amd, Intel, Nvidia };

struct VendorExtension {
  std::string_view name;
  Vendor vendor;
  /// Returns the OpenCL C declarations of its built-ins, which Clang lacks. Some require `cl_khr_fp16` to be
  /// enabled.
  std::string (*generateDeclarations)() = [] { return std::string(); };
};

std::span<const VendorExtension> getVendorExtensions();
/// Returns null if clsim has no vendor extension called `name`.
const VendorExtension* findVendorExtension(std::string_view name);

Vendor getVendor(DevicePreset preset);
/// Returns the extensions that a device of `preset` reports in addition to getSupportedExtensions().
std::vector<std::string_view> getPresetExtensions(DevicePreset preset);

} // namespace clsim

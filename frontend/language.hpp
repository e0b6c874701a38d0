#pragma once

// The OpenCL C dialects that clsim accepts: language versions, extensions and build options.

#include "core/build_request.hpp"
#include "core/run_options.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// The extensions that kernels may use, and the optional features of OpenCL C 3.0.
std::span<const std::string_view> getSupportedExtensions();
std::span<const std::string_view> getSupportedFeatures();

/// Clang's build option, which clsim uses to enable and disable vendor extensions: "-cl-ext=+one,-other".
inline constexpr std::string_view kExtensionsOption = "-cl-ext=";
/// Enables the vendor extensions of `preset` in `request`, unless the request's options disable them.
void enableVendorExtensions(DevicePreset preset, BuildRequest& request);
/// Returns the `#pragma OPENCL EXTENSION` line for `extension`. `state` is "enable" or "disable".
std::string formatExtensionPragma(std::string_view extension, std::string_view state);

/// Returns whether `request` selects C++ for OpenCL.
bool isCxx(const BuildRequest& request);

/// The in-memory directory that contains the compiler's built-in headers.
inline constexpr std::string_view kBuiltinHeaderDirectory = "/<clsim>";

/// A header that is included after Clang's. It undefines the macros of features that clsim lacks, and adds
/// the definitions that the request needs and Clang lacks.
inline constexpr std::string_view kPreludeName = "clsim-prelude.h";
std::string generatePrelude(const BuildRequest& request);

/// Returns the `clang -cc1` arguments for `request`. Throws InputError for an invalid build option.
std::vector<std::string> buildClangArguments(const BuildRequest& request);

} // namespace clsim

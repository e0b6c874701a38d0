#pragma once

#include "core/signature.hpp"
#include "simulator/request/launch_request.hpp"

#include <string>
#include <string_view>

/// Reads Oclgrind's `.sim` launch files.
namespace clsim {

/// Parses the `.sim` file `text`, and reads the kernel's source file. The parameter section is stored
/// unparsed in `simArguments`.
LaunchRequest parseSimFile(std::string_view text, const std::string& path);

/// Converts `request.simArguments` to the equivalent options. An existing value takes precedence.
void convertSimArguments(LaunchRequest& request, const KernelSignature& kernel);

} // namespace clsim

#pragma once

// Encodes and decodes `.clrun` files, which store a launch with all that is needed to replay it.

#include "simulator/launch.hpp"
#include "simulator/request/launch_request.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

inline constexpr std::string_view kSavedRunExtension = ".clrun";

/// The settings that `replay` needs, besides the launch, to print the same report.
struct ReportSettings {
  std::vector<std::string> showAs;
  ChosenDefaults defaults;
};

/// Returns the bytes of a saved run: the source with its includes, the options, and every input byte with
/// whether it is initialized. `launch` must not have run, and must have no auto-sized argument; `units` built
/// its program. Throws Unsupported for shared virtual memory, whose addresses are invalid in another process.
std::string encodeSavedRun(const Launch& launch, std::span<const BuildRequest> units,
                           const RunOptions& options, const ReportSettings& reportSettings = {});

bool isSavedRun(std::string_view bytes);
/// Returns the request that replays a saved run. Throws InputError, naming the file `name`, if `bytes` are
/// corrupt or have a newer version.
LaunchRequest decodeSavedRun(std::string_view bytes, const std::string& name);

} // namespace clsim

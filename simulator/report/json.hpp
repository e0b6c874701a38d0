#pragma once

// Renders results for `--format json`.

#include "simulator/report/launch_report.hpp"

#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

namespace clsim {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonSchema = 1;

struct CommandResult;

/// Returns an object, to which a command adds its own keys. With `includesText`, each finding has its
/// rendered diagnostic too.
Json toJson(const CommandResult& result, bool includesText = false);
/// Adds the keys that describe the launch of `report`. `buffers` becomes the value of the key "buffers".
void addLaunchKeys(Json& json, const LaunchReport& report, Json buffers);
Json toJson(const Finding& finding);
/// Returns an object keyed by buffer name: `{"c": {"type": "float", "values": [...]}}`.
Json toJson(std::span<const BufferView> buffers);
Json toJson(const ScalarValue& number);
Json toJson(const SourceRange& range);

/// Returns `json` on one line. Bytes that are not valid UTF-8 become U+FFFD.
std::string renderJson(const Json& json);

} // namespace clsim

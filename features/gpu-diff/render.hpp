#pragma once

// Renders device lists and cross-check results as text and JSON.

#include "features/gpu-diff/cross_check.hpp"
#include "simulator/report/json.hpp"

#include <span>
#include <string>
#include <string_view>

namespace clsim {

/// Returns "match", "mismatch", "device-hung", "device-crashed" or "not-sent".
std::string_view toString(DeviceVerdict verdict);

// The `render` functions return complete lines.

std::string renderDevices(std::span<const DeviceInfo> devices);
std::string renderDevicesJson(std::span<const DeviceInfo> devices);
/// Returns the device's name, and the comparison of each buffer and of the `printf` output.
std::string renderComparison(const CrossCheck& check);
/// Returns the verdict and its cause. The text assumes that the findings are printed above it.
std::string renderVerdict(const CrossCheck& check);

/// Adds `verdict`, `cause`, `device` and related keys to the JSON object `report`.
void addToJson(Json& report, const CrossCheck& check);

} // namespace clsim

#pragma once

// Renders the per-line statistics of `--stats` as text and JSON.

#include "features/stats/statistics.hpp"
#include "simulator/report/json.hpp"

#include <string>

namespace clsim {

/// Returns a table with one row per source line, as complete lines.
std::string renderStatistics(const Statistics& statistics, const SourceFiles& sources);
/// Adds the key `stats` to the JSON object `report`.
void addToJson(Json& report, const Statistics& statistics);

} // namespace clsim

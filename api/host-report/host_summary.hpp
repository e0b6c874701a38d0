#pragma once

// Renders the final report for a host program as text, JSON or HTML.

#include "api/host-report/host_record.hpp"
#include "simulator/report/text.hpp"

namespace clsim {

/// Renders the findings that were not printed yet, the table of kernels, and a final line with the counts.
std::string renderHostSummary(const CommandResult& result, const HostRecord& record,
                              const HostOptions& options, std::span<const std::string> notes,
                              TextStyle style);
std::string renderHostJson(const CommandResult& result, const HostRecord& record, const HostOptions& options);
/// Renders the HTML report for the host program named `program`.
std::string renderHostHtml(const CommandResult& result, const HostRecord& record, const HostOptions& options,
                           const std::string& program);

} // namespace clsim

#pragma once

// A run view is the part of an HTML report that shows one run: the lanes of its timeline, and its memory. To
// build one, a copy of the launch runs again under an observer that records the accesses near the findings.

#include "simulator/report/buffer_view.hpp"
#include "simulator/run.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace clsim {

inline constexpr std::size_t kMaxReportedFindingCount = 40;
inline constexpr std::size_t kMaxRunViewCount = 16;

/// The contents of a buffer after the launch on a real device.
struct DeviceBuffer {
  BufferView values;
  std::vector<std::uint64_t> mismatchIndices; ///< The values that differ from clsim's, in ascending order.
};

struct RunViewInput {
  Launch launch; ///< Has not run, and has no auto-sized buffer and no shared virtual memory.
  RunOptions options;
  std::vector<Finding> findings;   ///< The findings to highlight. The run must reproduce them.
  std::vector<BufferView> buffers; ///< The buffers of `launch`, with their display types.
  std::vector<DeviceBuffer> deviceBuffers;
};

/// Returns the run view as JSON for the report's scripts, under 4 MB. Both come from one build, so the format
/// has no version.
std::string renderRunView(RunViewInput input, const RunControl& control = {});

/// Returns the key of `finding` in a run view. It does not change when other findings are merged into this
/// one.
std::string getFindingKey(const Finding& finding);

/// Returns at most `maxBytes` bytes of `text`, followed by "…" if it was truncated.
std::string truncateText(std::string_view text, std::size_t maxBytes);

} // namespace clsim

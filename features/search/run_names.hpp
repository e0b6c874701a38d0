#pragma once

#include "core/format.hpp"
#include "core/kernel_model.hpp"
#include "features/search/schedule_runner.hpp"

#include <string>

#include <fmt/core.h>

namespace clsim {

/// Formats the names of groups, warps, work-items and elements for a schedule summary.
class RunNameFormatter {
public:
  explicit RunNameFormatter(const ScheduleRunner& runner)
      : range_(runner.getLaunch().range), warpSize_(runner.getDevice().warpSize) {}

  [[nodiscard]] static std::string formatName(GroupId group) {
    return fmt::format("group {}", static_cast<std::uint32_t>(group));
  }
  [[nodiscard]] std::string formatName(WarpId warp) const {
    if (getVolume(range_.local) <= warpSize_)
      return formatName(warp.group);
    if (warpSize_ == 1)
      return formatName(ItemId{warp.group, warp.index});
    return fmt::format("warp {}{}", warp.index,
                       range_.getGroupCount() > 1 ? " of " + formatName(warp.group) : "");
  }
  [[nodiscard]] std::string formatName(ItemId item) const {
    if (item.local == kAsyncCopyItem)
      return "a copy by " + formatName(item.group);
    return "work-item " + formatCoordinates(range_.getGlobalId(item), range_.dimensions);
  }
  /// Returns the name of the `size` bytes at `offset` in `object`, such as "part[3]".
  [[nodiscard]] static std::string formatName(const MemoryObject& object, std::uint64_t offset,
                                              std::uint32_t size) {
    const TypeRef type = object.parameterIndex ? makeArrayType(object.type, 1) : object.type;
    return object.name + getMemberPath(*type, static_cast<std::int64_t>(offset), size);
  }
  /// Returns "warp", or "work-item" if the warp size is 1.
  [[nodiscard]] const char* getWarpNoun() const { return warpSize_ > 1 ? "warp" : "work-item"; }

private:
  const NDRange& range_;
  std::uint32_t warpSize_;
};

} // namespace clsim

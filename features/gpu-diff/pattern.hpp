#pragma once

#include "core/nd_range.hpp"
#include "simulator/report/buffer_view.hpp"

#include <cstdint>
#include <span>
#include <string>

namespace clsim {

/// Describes the pattern of `indices` in `buffer`, such as "every second element, from index 1"; empty if
/// there is none. `indices` must be sorted. Element `i` is assumed to belong to the work-item with linear
/// global id `i`.
std::string describePattern(std::span<const std::uint64_t> indices, const BufferView& buffer,
                            const NDRange& range);

} // namespace clsim

#pragma once

#include "core/operations.hpp"

#include <string_view>

namespace clsim {

/// Returns the function that computes one lane of the `cl_amd_media_ops` or `cl_amd_media_ops2` built-in
/// `name`, or null if there is none. `type` is the type of its first argument. "amd_pack" takes all four
/// lanes, and "amd_sad4" all nine words.
PureFunction findMediaFunction(std::string_view name, Scalar type);

} // namespace clsim

#pragma once

// Declarations shared by the files that implement clGetDeviceInfo.

#include "api/icd/query.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace clsim::icd {

inline constexpr std::size_t kUInt = sizeof(cl_uint);   ///< Also the size of booleans and enumerations.
inline constexpr std::size_t kULong = sizeof(cl_ulong); ///< Also the size of sizes, bit fields and pointers.
static_assert(sizeof(std::size_t) == kULong && sizeof(void*) == kULong);

/// The value of a device query whose result is a single integer.
struct IntegerProperty {
  cl_device_info name;
  std::size_t byteCount; ///< kUInt or kULong.
  cl_ulong value;
};

// These three implement parts of clGetDeviceInfo. Each returns false if it does not handle `query`.
bool answerFromTable(const Query& query, std::span<const IntegerProperty> properties);
/// Handles the device's names and ids, and the vendor-specific queries.
bool answerIdentityQuery(const Query& query);
bool answerSpirvQuery(const Query& query);

std::vector<std::string_view> getSpirvExtensions();

} // namespace clsim::icd

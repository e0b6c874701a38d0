// Describes the common differences between a host's and a kernel's layout of a type. The descriptions are
// hashed into the fingerprints of `api` findings.
#pragma once

#include "core/data_type.hpp"

#include <string>
#include <vector>

namespace clsim::icd {

/// Returns whether a host is likely to declare `type` with another size, which is so for structs and
/// 3-vectors.
bool isLayoutErrorProne(const DataType& type);

/// Returns text such as "the kernel's 'Pair' takes 16 bytes: 'id' at 0, 4 bytes of padding and 'weight' at
/// 8".
std::string describeKernelLayout(const DataType& type);
/// Describes the probable host layout of `type`, given that its host size is `size` bytes. Returns an empty
/// string if no known convention has that size.
std::string inferHostLayout(const DataType& type, std::uint64_t size);

} // namespace clsim::icd

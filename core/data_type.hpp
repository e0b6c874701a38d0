#pragma once

// Constructs DataType values, and queries their layout.

#include "core/scalar.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace clsim {

TypeRef makeScalarType(Scalar scalar);
TypeRef makeVectorType(Scalar scalar, unsigned laneCount);
TypeRef makeArrayType(TypeRef element, std::uint64_t length);

/// Returns the scalars of `type` in memory order, without padding. A union is represented by its largest
/// member.
std::vector<Component> getComponents(const DataType& type);

/// Returns the path, such as "[2][3].x", of the smallest member of `type` that contains the `size` bytes at
/// `offset`. If `type` is an array, `offset` may be out of bounds.
std::string getMemberPath(const DataType& type, std::int64_t offset, std::uint64_t size);

/// Returns, for each byte of `type`, whether it may stay uninitialized: padding, the fourth lane of a
/// 3-vector, and the bytes of a union that are not in every member.
std::vector<bool> computePaddingMask(const DataType& type);

} // namespace clsim

#pragma once

// Converts between the dtype descriptor (`descr`) of a `.npy` header and OpenCL types.

#include "core/data_type.hpp"

#include <string_view>

namespace clsim {

/// The layout of one NumPy item as scalars: a single value, the two parts of a complex number, or the fields
/// of a record.
struct NpyType {
  struct Part {
    std::uint64_t offset = 0;
    Scalar scalar = Scalar::UChar;
    bool isBigEndian = false;
    std::string path; ///< The names of its fields, without subscripts: ".position.x".
  };

  std::vector<Part> parts;
  std::uint64_t size = 0; ///< With any padding.
};

/// Parses the Python value at the start of `text`, which is a header's `descr`. Throws InputError.
NpyType parseNpyType(std::string_view text);
/// Returns the `descr` of a record with the components of `type` in order, and no padding.
std::string describeNpyType(const DataType& type);

} // namespace clsim

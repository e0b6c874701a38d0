#pragma once

// Reads and writes NumPy's `.npy` array files.

#include "simulator/io/npy_type.hpp"
#include "simulator/report/buffer_view.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

bool isNpy(std::string_view bytes);

/// A view of the array in a NumPy file, in C order whatever the file's order. `bytes` must outlive it.
class NpyArray {
public:
  /// Parses the header of the `.npy` file in `bytes`. Throws InputError.
  explicit NpyArray(std::string_view bytes);

  [[nodiscard]] const std::vector<std::uint64_t>& getShape() const { return shape_; }
  [[nodiscard]] Scalar getScalar() const { return type_.parts[0].scalar; }
  /// Returns the values as `elementType`, with floats rounded. Throws InputError for a value that does not
  /// fit.
  [[nodiscard]] std::vector<std::byte> convertElements(const TypeRef& elementType) const;

private:
  void validateGrouping(const DataType& elementType) const;
  [[nodiscard]] ScalarValue getValue(std::uint64_t index) const;

  std::vector<std::uint64_t> shape_;
  NpyType type_;
  bool isFortranOrder_ = false;
  std::string_view data_;
};

/// Returns `buffer` as a `.npy` file. Poison becomes NaN in a float. A struct whose fields differ in type
/// becomes an array of records.
std::string encodeNpy(const BufferView& buffer);

} // namespace clsim

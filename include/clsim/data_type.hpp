#pragma once

// OpenCL C's types, as they describe the elements of a buffer.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace clsim {

/// The bits of one scalar, zero-extended. Registers, operands and results are all words.
using Word = std::uint64_t;

enum class Scalar : std::uint8_t { Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double };

/// The layout of an OpenCL C type, with the source names of its members.
struct DataType {
  enum class Kind : std::uint8_t { Void, Scalar, Vector, Array, Struct, Union, Pointer, Opaque };

  struct Field {
    std::string name;
    std::uint64_t offset = 0;
    std::shared_ptr<const DataType> type;
  };

  Kind kind = Kind::Void;
  std::string name = "void";     ///< "float4", "Entry". Typedefs of scalars and vectors are resolved.
  std::uint64_t size = 1;        ///< Includes padding. 1 for `void`, so `void*` arithmetic is in bytes.
  Scalar scalar = Scalar::UChar; ///< The scalar or lane type; ULong for a pointer.
  std::uint64_t count = 1;       ///< A vector's lane count, or an array's length.
  std::shared_ptr<const DataType> element; ///< Only for an array.
  std::vector<Field> fields;               ///< Only for a struct or union.
};

using TypeRef = std::shared_ptr<const DataType>;

/// One scalar within a type.
struct Component {
  std::uint64_t offset = 0;
  Scalar scalar = Scalar::UChar;
  std::string path; ///< The suffix after the variable's name: "", ".y", ".weights[2]".
};

} // namespace clsim

#pragma once

#include "core/data_type.hpp"
#include "memory-model/allocation.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Parses argument values such as `1,2,3`, `{x=1}`, `range:8` and `@data.npy` into bytes.
namespace clsim {

struct ValueContext {
  std::string directory;  ///< The base directory of the path in `@FILE`.
  std::uint64_t seed = 0; ///< Of `random`.
  /// Evaluates a length that is an expression. If it is not set, a length must be a literal.
  std::function<std::uint64_t(std::string_view)> evaluateLength;

  /// Returns the length in `text`, which must be at least 1.
  [[nodiscard]] std::uint64_t parseLength(std::string_view text) const;
};

/// Generates a buffer's bytes on demand, so that they are written directly to their allocation, after `size`
/// is validated.
struct BufferInitializer {
  std::uint64_t size = 0;
  Allocation::Initializer fill; ///< Takes zeroed memory, and skips padding. Empty for `uninit`.

  static BufferInitializer fromBytes(std::vector<std::byte> bytes);
  [[nodiscard]] std::vector<std::byte> toBytes() const;
  [[nodiscard]] std::shared_ptr<Allocation> allocate() const;
};

/// Parses the `--arg` value of a buffer. If `count` is set, generators such as `zeros` and `range` are
/// written without their N. Throws InputError.
BufferInitializer parseBufferInitializer(std::string_view text, const TypeRef& elementType,
                                         const ValueContext& context,
                                         std::optional<std::uint64_t> count = {});

/// Returns the bytes of one scalar, vector or struct. Throws InputError.
std::vector<std::byte> parseValue(std::string_view value, const TypeRef& type, const ValueContext& context);

/// Splits "zeros:8,[2]=5,[3]=1" into the base value and the overrides, which may be empty.
std::pair<std::string_view, std::string_view> splitOverrides(std::string_view text);
/// Returns a filler that applies `overrides`, whose indices count components. An index out of range throws
/// InputError if `size` is set, and is otherwise ignored.
Allocation::Initializer makeOverrideFiller(std::string_view overrides, const TypeRef& elementType,
                                           std::optional<std::uint64_t> size);

/// Parses the half-open range [`low`, `high`) of type `scalar`. Throws InputError if it is empty or does not
/// fit.
std::pair<long double, long double> parseBounds(std::string_view low, std::string_view high, Scalar scalar);

/// Returns the seed for `parameter`. It depends on the name and not the position, so that two kernels get the
/// same inputs.
std::uint64_t deriveSeed(std::string_view parameter, std::uint64_t dataSeed);

/// Returns a filler that writes 0, 1, 2... to the components of any number of elements.
Allocation::Initializer makeRangeFiller(const TypeRef& elementType);

/// Returns the bytes of `count` elements. Throws InputError if that exceeds the maximum size of a buffer.
std::uint64_t getBufferSize(std::uint64_t count, const DataType& elementType);

/// Returns the scalar or vector type called `name`, such as "float4"; null for any other name.
TypeRef findType(std::string_view name);
/// Splits "float:range:8" into the type and the rest. The type is null if `value` has no cast.
std::pair<TypeRef, std::string_view> splitCast(std::string_view value);

/// Whether `value` is `any`, with or without a cast and fields, so that a search chooses it.
bool isAny(std::string_view value);

/// Packs a sequence of scalars into elements of a type, one scalar for each component.
class ElementWriter {
public:
  explicit ElementWriter(TypeRef elementType);

  /// Returns the type of the next component.
  [[nodiscard]] Scalar getNextScalar() const { return parts_[partIndex_].scalar; }
  void append(Word bits);
  /// Throws InputError if there is no element, or the last one is incomplete.
  std::vector<std::byte> finish();

private:
  TypeRef elementType_;
  std::vector<Component> parts_;
  std::size_t partIndex_ = 0;
  std::vector<std::byte> bytes_;
};

} // namespace clsim

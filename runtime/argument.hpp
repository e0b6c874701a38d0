#pragma once

// The values that a launch passes to a kernel's parameters.

#include "core/image.hpp"
#include "core/signature.hpp"
#include "memory-model/allocation.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace clsim {

/// The in-memory representation of a scalar, vector or struct.
struct ValueArgument {
  std::vector<std::byte> bytes;
};

/// The argument of a `__global` or `__constant` pointer parameter.
struct BufferArgument {
  std::shared_ptr<Allocation> memory; ///< Empty for a null pointer.
  std::uint64_t offset = 0;           ///< The start of a sub-buffer within `memory`.
  std::optional<std::uint64_t> size;  ///< Defaults to the rest of the allocation.
  AccessMode access = AccessMode::ReadWrite;

  /// Returns the size of the buffer or sub-buffer. Requires that `memory` is not null.
  [[nodiscard]] std::uint64_t getByteCount() const { return size.value_or(memory->size() - offset); }
};

struct LocalArgument {
  std::optional<std::uint64_t> bytes; ///< If unset, the size is inferred from the kernel's accesses.
};

struct ImageArgument {
  BufferArgument pixels;
  ImageLayout layout;
};

/// A host address within one of the launch's shared virtual memory allocations.
struct SvmArgument {
  const void* address = nullptr;
};

using Argument =
    std::variant<ValueArgument, BufferArgument, LocalArgument, ImageArgument, Sampler, SvmArgument>;

/// Returns the buffer of `argument`, or the pixel buffer of an image. Returns null for other arguments.
inline BufferArgument* findBuffer(Argument& argument) {
  auto* image = std::get_if<ImageArgument>(&argument);
  return image != nullptr ? &image->pixels : std::get_if<BufferArgument>(&argument);
}

inline const BufferArgument* findBuffer(const Argument& argument) {
  return findBuffer(const_cast<Argument&>(argument));
}

/// Returns the allocation behind `argument`, or null if it has none or is a null pointer.
inline Allocation* findAllocation(const Argument& argument) {
  const BufferArgument* buffer = findBuffer(argument);
  return buffer != nullptr ? buffer->memory.get() : nullptr;
}

/// Returns whether the size of `argument` is unspecified, and is inferred from the kernel's accesses.
inline bool isAutoSized(const Argument& argument) {
  if (const auto* local = std::get_if<LocalArgument>(&argument))
    return !local->bytes;
  return findAllocation(argument) != nullptr && findAllocation(argument)->isAutoSized();
}

} // namespace clsim

#pragma once

// A kernel's interface, as the host sees it: its parameters and attributes.

#include "clsim/location.hpp"
#include "core/data_type.hpp"
#include "core/image.hpp"
#include "core/nd_range.hpp"

#include <optional>
#include <string>
#include <vector>

namespace clsim {

/// Numbered as in SPIR.
enum class AddressSpace : std::uint8_t { Private, Global, Constant, Local, Generic };

enum class AccessMode : std::uint8_t { ReadWrite, ReadOnly, WriteOnly };

struct Parameter {
  enum class Kind : std::uint8_t { Value, Pointer, Image, Sampler };

  std::string name;
  Kind kind = Kind::Value;
  AddressSpace space = AddressSpace::Private; ///< The pointee's address space; Global for an image.
  TypeRef type;                               ///< The value's type, or the pointee type.
  std::string typeName;                       ///< As `clGetKernelArgInfo` returns it: "float4*".
  bool isConst = false;
  bool isVolatile = false;
  bool isRestrict = false;
  ImageShape imageShape = ImageShape::Image2D;
  AccessMode imageAccess = AccessMode::ReadOnly;
  SourceRange declaration;
};

struct KernelSignature {
  std::string name;
  std::vector<Parameter> parameters;
  std::optional<Size3> requiredGroupSize;
  std::string attributes;         ///< The value of CL_KERNEL_ATTRIBUTES.
  bool needsUniformGroups = true; ///< Whether the local size must divide the global size.
  std::uint64_t localBytes = 0;   ///< The total size of the kernel's `__local` variables.
  SourceRange declaration;
  std::optional<std::uint32_t> requiredSubGroupSize; ///< Overrides the device's sub-group size.
};

} // namespace clsim

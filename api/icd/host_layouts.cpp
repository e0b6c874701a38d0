#include "api/icd/host_layouts.hpp"

#include "core/format.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>

namespace clsim::icd {
namespace {

/// A set of rules by which a host program may lay out a type differently from OpenCL C.
struct LayoutConvention {
  std::string_view description;
  bool padsThreeVectors = false; ///< A 3-vector has the size of four elements.
  bool alignsVectors = false;    ///< A vector is aligned to its own size.
  bool isPacked = false;
  bool narrowsWideScalars = false; ///< `float` for `double`, and `int` for `long`.
};

constexpr auto kConventions = std::to_array<LayoutConvention>({
    {"with plain scalars or arrays in place of vectors"},
    {"with vectors that lack their alignment", true},
    {"packed", false, false, true},
    {"packed", true, false, true},
    {"with 4-byte types in place of the 8-byte ones", true, true, false, true},
});

struct Layout {
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  std::vector<std::uint64_t> offsets; ///< The offset of each field.
};

std::uint64_t alignSize(std::uint64_t size, std::uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

Layout computeLayout(const DataType& type, const LayoutConvention& convention) {
  using enum DataType::Kind;
  if (type.kind == Array) {
    const Layout element = computeLayout(*type.element, convention);
    return {element.size * type.count, element.alignment};
  }
  Layout layout;
  if (type.kind == Struct || type.kind == Union) {
    for (const DataType::Field& field : type.fields) {
      const Layout member = computeLayout(*field.type, convention);
      layout.offsets.push_back(type.kind == Union ? 0 : alignSize(layout.size, member.alignment));
      layout.size = std::max(layout.size, layout.offsets.back() + member.size);
      layout.alignment = std::max(layout.alignment, member.alignment);
    }
    layout.size = alignSize(layout.size, layout.alignment);
    return layout;
  }
  const std::uint64_t laneSize =
      std::min<std::uint64_t>(getScalarInfo(type.scalar).bytes, convention.narrowsWideScalars ? 4 : 8);
  layout.size = laneSize * (type.count == 3 && convention.padsThreeVectors ? 4 : type.count);
  layout.alignment = convention.isPacked ? 1 : convention.alignsVectors ? layout.size : laneSize;
  return layout;
}

constexpr std::size_t kMaxListedFieldCount = 12;

bool isThreeVector(const DataType& type) {
  return type.kind == DataType::Kind::Vector && type.count == 3;
}

} // namespace

bool isLayoutErrorProne(const DataType& type) {
  return !type.fields.empty() || isThreeVector(type);
}

std::string describeKernelLayout(const DataType& type) {
  constexpr std::string_view kThreeVectorNote = "a 3-vector takes the room of four elements";
  std::vector<std::string> parts;
  std::uint64_t end = 0;
  const auto addPadding = [&](std::uint64_t offset) {
    if (offset > end)
      parts.push_back(formatCount(offset - end, "byte") + " of padding");
  };
  for (const auto& [name, offset, member] : type.fields) {
    addPadding(offset);
    parts.push_back(fmt::format(
        "'{}' at {}{}", name, offset,
        isThreeVector(*member) ? fmt::format(" ({} bytes: {})", member->size, kThreeVectorNote) : ""));
    end = std::max(end, offset + member->size);
  }
  addPadding(type.size);
  return fmt::format("the kernel's '{}' takes {}: {}", type.name, formatCount(type.size, "byte"),
                     type.fields.empty() ? fmt::format("{}, and the last is padding", kThreeVectorNote)
                                         : formatList(parts, kMaxListedFieldCount));
}

std::string inferHostLayout(const DataType& type, std::uint64_t size) {
  for (const LayoutConvention& convention : kConventions) {
    const Layout layout = computeLayout(type, convention);
    if (layout.size != size)
      continue;
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < layout.offsets.size(); ++i)
      parts.push_back(fmt::format("'{}' at {}", type.fields[i].name, layout.offsets[i]));
    return fmt::format("the host's takes {} if it is declared {}{}", formatCount(size, "byte"),
                       convention.description,
                       parts.empty() ? "" : ": " + formatList(parts, kMaxListedFieldCount));
  }
  return {};
}

} // namespace clsim::icd

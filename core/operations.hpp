#pragma once

// The operations that a kernel's code can request from the runtime. Each struct contains a site's
// compile-time data. Its `Operands` names the run-time operands, in order; some operations take a list of
// lanes after those. The frontend, both engines and the runtime all instantiate `Operands` with their own
// value type.

#include "core/image.hpp"
#include "core/memory_order.hpp"
#include "core/signature.hpp"
#include "core/site.hpp"

#include <any>
#include <array>
#include <bit>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace clsim {

struct CodeCheck;

/// A built-in, specialized for scalar types, whose result depends only on `operands` and is bit-identical on
/// every host. A computed NaN is canonical: quiet, positive and without payload.
using PureFunction = Word (*)(const Word* operands);

enum class AtomicKind : std::uint8_t {
  Load,
  Store,
  Exchange,
  CompareExchange,
  Add,
  Subtract,
  And,
  Or,
  Xor,
  Min,
  Max
};
enum class ArithmeticCheck : std::uint8_t { Add, Subtract, Multiply, Divide, Remainder, FloatToInteger };
enum class CollectiveKind : std::uint8_t {
  Reduce,
  InclusiveScan,
  ExclusiveScan,
  ClusteredReduce,
  Broadcast,
  BroadcastFirst,
  Shuffle,
};
enum class Combiner : std::uint8_t { Add, Multiply, Min, Max, And, Or, Xor };
enum class ImageProperty : std::uint8_t { Width, Height, Depth, ChannelType, ChannelOrder };

/// The event that an op::Trace site reports to the debugger.
enum class TraceKind : std::uint8_t {
  Line,          ///< The code of this source line follows.
  Repeat,        ///< A single-line loop starts another iteration.
  Declare,       ///< A loop reaches a declaration, which makes its variable uninitialized again.
  Access,        ///< The reads and writes up to the next Access form one source-level access.
  RegisterRead,  ///< The lanes are the value read from a register-promoted variable.
  RegisterWrite, ///< The lanes are the value written to a register-promoted variable.
};

/// What an op::Count site counts for warp statistics.
enum class CountKind : std::uint8_t {
  Operations, ///< `amount` is a number of operations.
  Branch,     ///< `amount` is equal for work-items that take the same successor.
  Iteration,  ///< The site's loop completes an iteration.
};

/// What the two operands of an op::Probe site report to a ProbeSink.
enum class ProbeKind : std::uint8_t {
  Block,      ///< No operands: the block's lines are executed.
  Branch,     ///< The index of the successor that is taken.
  Comparison, ///< The two compared values.
  Index,      ///< The base and the displacement of an access.
};

/// The type of a built-in's argument: a scalar, a vector or a pointer.
struct ArgumentShape {
  Scalar scalar = Scalar::Int;
  std::uint8_t laneCount = 1;
  bool isPointer = false;
};

/// A site that reads or writes memory.
struct MemorySite : Site {
  AddressSpace space = AddressSpace::Private;
  Scalar type = Scalar::UChar; ///< The lane type. For non-atomic loads and stores, only its size is valid.
  std::uint16_t laneCount = 1;
  std::uint32_t alignment = 1;
  ObjectId object = 0; ///< The accessed object if it is known statically, or else 0.
  bool isVolatile = false;
  bool mayPoll = false;      ///< Whether it is in a loop that may be a polling loop.
  std::vector<bool> padding; ///< For a copy of a struct or 3-vector: the bytes that may be uninitialized.

  [[nodiscard]] std::uint32_t getByteCount() const { return getScalarInfo(type).bytes * laneCount; }
  [[nodiscard]] bool isKnownPrivateObject() const { return space == AddressSpace::Private && object != 0; }
};

/// A read or write of a pixel.
struct ImageSite : MemorySite {
  Scalar coordinateType = Scalar::Int;
  std::uint8_t coordinateCount = 2; ///< The unused coordinate operands are 0.
  Scalar texelType = Scalar::Float;
  /// Set for Intel's block reads and writes, which access one unconverted `texelType` value. The x coordinate
  /// is in bytes.
  bool isRaw = false;
};

namespace op {

/// Returns the lanes at `base + displacement`. The access is checked against the bounds of the object of
/// `base`, for any `displacement`.
struct Load : MemorySite {
  template <class T>
  struct Operands {
    T base, displacement;
  };
  [[nodiscard]] unsigned getResultCount() const { return laneCount; }
};

/// Stores the lanes that follow the named operands, at `base + displacement`.
struct Store : MemorySite {
  template <class T>
  using Operands = Load::Operands<T>;
};

/// Performs an atomic operation at `base + displacement`, and returns the old value.
struct Atomic : MemorySite {
  template <class T>
  struct Operands {
    T base, displacement, operand, expected, order, failureOrder, scope;
  };
  static constexpr unsigned getResultCount() { return 1; }

  AtomicKind kind = AtomicKind::Load;
  bool isResultUsed = true;
};

/// Copies `bytes` bytes, like `memcpy`.
struct Copy : MemorySite {
  template <class T>
  struct Operands {
    T destination, source, bytes;
  };

  /// The read is a separate step, so that all lanes of a warp read before any lane writes.
  Load* sourceLoad = nullptr;
};

/// Sets `bytes` bytes to `byte`, like `memset`.
struct Fill : MemorySite {
  template <class T>
  struct Operands {
    T destination, byte, bytes;
  };
};

/// Marks a private object as uninitialized when its declaration is reached.
struct Declare : Site {
  ObjectId object = 0;
  std::vector<bool> paddingMask; ///< The bytes outside every member. They count as initialized.
};

/// Returns the AddressSpace that a generic pointer points into.
struct PointerSpace : Site {
  template <class T>
  struct Operands {
    T pointer;
  };
  static constexpr unsigned getResultCount() { return 1; }
};

struct Fence : Site {
  template <class T>
  struct Operands {
    T flags, order, scope;
  };

  bool isLegacy = false; ///< `mem_fence`, `read_mem_fence` or `write_mem_fence`.
};

struct Barrier : Site {
  template <class T>
  struct Operands {
    T flags, scope;
  };
};

/// A work-group or sub-group function, such as a reduction. The work-item's input lanes follow the named
/// operands. Returns `laneCount` lanes.
struct Collective : Site {
  template <class T>
  struct Operands {
    T control; ///< The id of the source work-item, or the cluster size.
    T uniform; ///< An argument that must be equal in all active work-items.
  };
  [[nodiscard]] unsigned getResultCount() const { return laneCount; }

  CollectiveKind kind = CollectiveKind::Reduce;
  Combiner combiner = Combiner::Add;
  Scalar type = Scalar::Int;
  std::uint16_t laneCount = 1;
  std::string_view uniformOperandName; ///< The name of `uniform` in findings: "id", "pointer".
};

/// Starts an asynchronous work-group copy, and returns its event. The site has the element type and the
/// destination's address space.
struct AsyncCopy : MemorySite {
  template <class T>
  struct Operands {
    T destination, source, count, stride, event;
  };
  static constexpr unsigned getResultCount() { return 1; }
};

/// Waits for the asynchronous copies of the `count` events at `list`.
struct WaitEvents : MemorySite {
  template <class T>
  struct Operands {
    T count, list;
  };
};

/// Calls `printf`, and returns its status. The lanes of each argument follow `format`.
struct Printf : MemorySite {
  template <class T>
  struct Operands {
    T format;
  };
  static constexpr unsigned getResultCount() { return 1; }

  std::vector<ArgumentShape> arguments;
};

/// Returns red, green, blue and alpha. `image` is the pointer to the image's pixels.
struct ImageRead : ImageSite {
  template <class T>
  struct Operands {
    T image, sampler;
    std::array<T, 3> coordinates;
  };
  static constexpr unsigned getResultCount() { return 4; }
};

struct ImageWrite : ImageSite {
  template <class T>
  struct Operands {
    T image;
    std::array<T, 3> coordinates;
    std::array<T, 4> color;
  };
};

struct ImageQuery : Site {
  template <class T>
  struct Operands {
    T image;
  };
  static constexpr unsigned getResultCount() { return 1; }

  ImageProperty property = ImageProperty::Width;
};

/// The site's loop is entered from outside.
struct LoopEntry : Site {};

/// The site's loop completes an iteration.
struct LoopLatch : Site {
  template <class T>
  struct Operands {
    T changed; ///< Whether the iteration changed any register-promoted variable.
  };
};

/// The work-item leaves the kernel by a `return` statement.
struct Return : Site {};

/// A test that a CodeCheck inserted into the kernel.
struct Check : Site {
  template <class T>
  struct Operands {
    T failed;
    std::array<T, 2> details; ///< Values for the check's diagnostic.
  };

  const CodeCheck* check = nullptr;
  std::uint8_t testIndex = 0; ///< Distinguishes the tests of one check.
  std::any staticData;        ///< Compile-time data for the check's diagnostic.
  /// If set, `details[0]` is the id of the site to report, and this site only observes its effect.
  bool reportsOtherSite = false;
};

/// An event in the run-time check of a `restrict` parameter.
struct RestrictCheck : Site {
  template <class T>
  struct Operands {
    T pointer, bytes;
  };
  enum class Role : std::uint8_t {
    EnterScope,  ///< The function is entered. The site's text and location are the parameter's.
    BasedAccess, ///< An access through a pointer that is based on the parameter.
    OtherAccess, ///< An access through any other pointer.
  };

  Role role = Role::EnterScope;
  const RestrictCheck* scopeSite = this;
  bool isWrite = false;
  bool isKernelParameter = false; ///< For EnterScope: the scope is the launch, not one work-item's call.
};

/// Checks that the next arithmetic operation has a defined result. A conversion uses only `left`.
struct CheckArithmetic : Site {
  template <class T>
  struct Operands {
    T left, right;
  };

  ArithmeticCheck check = ArithmeticCheck::Add;
  Scalar type = Scalar::Int;
  Scalar target = Scalar::Int; ///< The result type of a conversion.
};

/// Checks that a branch does not depend on an undefined value.
struct CheckDefined : Site {
  template <class T>
  struct Operands {
    T condition; ///< A branch condition.
  };
};

/// Bails out of the execution if `undefinedBits` is nonzero. Only in CodeVariant::AssumeDefined.
struct GuardDefined : Site {
  template <class T>
  struct Operands {
    T undefinedBits;
  };
};

/// Marks a read of a register-promoted variable that may be uninitialized, and returns `value`. It is removed
/// from the final code: only the origins of undefined values refer to it.
struct FirstLoad : Site {
  template <class T>
  struct Operands {
    T value;
  };
  static constexpr unsigned getResultCount() { return 1; }

  std::string variable;
  SourceRange declaration;
};

/// Only under Instrumentation::Tracing. The operands are optional lanes for the debugger.
struct Trace : Site {
  TraceKind kind = TraceKind::Line;
  std::uint8_t laneBytes = 1;
};

/// Only under Instrumentation::Counting.
struct Count : Site {
  template <class T>
  struct Operands {
    T amount;
  };

  CountKind kind = CountKind::Operations;
};

/// Only under Instrumentation::Coverage and Probing.
struct Probe : Site {
  template <class T>
  struct Operands {
    T left, right;
  };
  /// A source line in one inlined instance of its function.
  struct Line {
    SourceRange location;
    std::uint32_t inlineIndex = 0;
  };

  ProbeKind kind = ProbeKind::Block;
  std::vector<Line> lines;            ///< For ProbeKind::Block.
  std::uint32_t successorCount = 0;   ///< For ProbeKind::Branch.
  Scalar type = Scalar::Int;          ///< For ProbeKind::Comparison.
  const MemorySite* access = nullptr; ///< For ProbeKind::Index.
};

} // namespace op

/// Calls `visitor` with `site` downcast to the struct of its operation.
template <class Visitor>
decltype(auto) visitSite(const Site& site, Visitor&& visitor) {
  switch (site.operation) {
#define CLSIM_VISIT(Name)                                                                                    \
  case Operation::Name:                                                                                      \
    return visitor(site.as<op::Name>());
    CLSIM_OPERATIONS(CLSIM_VISIT)
#undef CLSIM_VISIT
  }
  __builtin_unreachable();
}

/// Returns `site` as a MemorySite, or null if it does not access memory.
inline const MemorySite* asMemorySite(const Site& site) {
  return visitSite(site, []<class Op>(const Op& typedSite) -> const MemorySite* {
    if constexpr (std::is_base_of_v<MemorySite, Op>)
      return &typedSite;
    return nullptr;
  });
}
inline MemorySite* asMemorySite(Site& site) {
  return const_cast<MemorySite*>(asMemorySite(std::as_const(site)));
}

// Conversions between an operation's named operands and the flat list in which the engines pass them.

template <class Op, class T>
using OperandStruct = typename Op::template Operands<T>;

/// The number of named operands of `Op`: with one-byte operands, the size of its struct.
template <class Op>
inline constexpr std::size_t kNamedOperandCount =
    std::is_empty_v<OperandStruct<Op, char>> ? 0 : sizeof(OperandStruct<Op, char>);

template <class Op>
constexpr unsigned getResultCount(const Op& site) {
  if constexpr (requires { site.getResultCount(); })
    return site.getResultCount();
  return 0;
}

/// Builds the named operands of `Op` by calling `getOperand` with each index.
template <class Op, class Getter>
constexpr auto makeOperands(Getter getOperand) {
  using T = std::remove_cvref_t<decltype(getOperand(std::size_t{}))>;
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    if constexpr (sizeof...(Index) == 0)
      return NoOperands{};
    else
      return std::bit_cast<OperandStruct<Op, T>>(std::array<T, sizeof...(Index)>{getOperand(Index)...});
  }(std::make_index_sequence<kNamedOperandCount<Op>>());
}

template <class Op, class List>
constexpr auto unpackOperands(const List& list) {
  return makeOperands<Op>([&](std::size_t index) { return list[index]; });
}

/// Returns the part of `list` that follows the named operands.
template <class Op, class T>
constexpr std::span<T> getTrailingLanes(std::span<T> list) {
  return list.subspan(kNamedOperandCount<Op>);
}

template <class Op, class T>
constexpr std::array<T, kNamedOperandCount<Op>> packOperands(const OperandStruct<Op, T>& operands) {
  if constexpr (kNamedOperandCount<Op> == 0)
    return {};
  else
    return std::bit_cast<std::array<T, kNamedOperandCount<Op>>>(operands);
}

/// The index of each named operand in the flat list: `kOperandIndices<op::Load>.displacement`.
template <class Op>
inline constexpr auto kOperandIndices = makeOperands<Op>([](std::size_t index) { return index; });

} // namespace clsim

#pragma once

// A site is an instruction at which a kernel's code calls the runtime: a load, a barrier, a check. This file
// has the base class; core/operations.hpp has a struct for each operation.

#include "clsim/location.hpp"

#include <cassert>
#include <cstdint>
#include <string>

namespace clsim {

/// Every operation, listed once.
// clang-format off
#define CLSIM_OPERATIONS(X)                                                  \
  X(Load) X(Store) X(Atomic) X(Copy) X(Fill) X(Declare) X(PointerSpace)      \
  X(Fence) X(Barrier) X(Collective) X(AsyncCopy) X(WaitEvents)               \
  X(Printf) X(ImageRead) X(ImageWrite) X(ImageQuery)                         \
  X(LoopEntry) X(LoopLatch) X(Return)                                        \
  X(Check) X(CheckArithmetic) X(CheckDefined) X(GuardDefined) X(FirstLoad)          \
  X(RestrictCheck) X(Trace) X(Count) X(Probe)
// clang-format on

enum class Operation : std::uint8_t {
#define CLSIM_ENUMERATE(Name) Name,
  CLSIM_OPERATIONS(CLSIM_ENUMERATE)
#undef CLSIM_ENUMERATE
};

/// Maps a struct of namespace op to its Operation.
template <class Op>
struct OperationTag;

#define CLSIM_DECLARE(Name)                                                                                  \
  namespace op {                                                                                             \
  struct Name;                                                                                               \
  }                                                                                                          \
  template <>                                                                                                \
  struct OperationTag<op::Name> : std::integral_constant<Operation, Operation::Name> {};
CLSIM_OPERATIONS(CLSIM_DECLARE)
#undef CLSIM_DECLARE

/// The work-items that must all arrive at a barrier or collective.
enum class SyncScope : std::uint8_t { WorkGroup, SubGroup, ActiveLanes };

using SiteId = std::uint32_t;
using ObjectId = std::uint16_t;
using LoopId = std::uint32_t;
inline constexpr LoopId kNoLoop = ~LoopId{0};

struct NoOperands {};

/// The data that all operations share. Calls are inlined before sites are created, so each call of a helper
/// function has its own sites.
struct Site {
  template <class T>
  using Operands = NoOperands;

  Operation operation = Operation::Load;
  SyncScope syncScope = SyncScope::WorkGroup; ///< Only for a sync point.
  SiteId id = 0;
  std::uint32_t position = 0; ///< The site's rank in source order, which lock-step execution follows.
  LoopId loop = kNoLoop;      ///< The innermost enclosing source loop; for a latch, its own loop.
  std::string name;           ///< The name of the called built-in, if any.
  std::string text;           ///< The source expression, such as "sums[i + 1]"; empty within a macro.
  CallStack stack;            ///< Never empty.

  [[nodiscard]] const SourceRange& getLocation() const { return stack.front().where; }

  /// Returns whether work-items wait for each other at this site.
  [[nodiscard]] bool isSyncPoint() const {
    return is<op::Barrier, op::Collective, op::AsyncCopy, op::WaitEvents>();
  }

  /// Returns whether the site's operation is any of `Op`.
  template <class... Op>
  [[nodiscard]] bool is() const {
    return ((operation == OperationTag<Op>::value) || ...);
  }
  template <class Op>
  [[nodiscard]] const Op& as() const {
    assert(is<Op>());
    return static_cast<const Op&>(*this);
  }
  template <class Op>
  [[nodiscard]] Op& as() {
    assert(is<Op>());
    return static_cast<Op&>(*this);
  }
};

} // namespace clsim

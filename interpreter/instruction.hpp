#pragma once

// The interpreter's instruction format, and its direct-threaded dispatch.

#include "core/operations.hpp"

#include <cstdint>

namespace clsim {

struct Instruction;
struct WorkItem;

/// Executes one instruction, and tail-calls the next instruction's handler.
using Handler = void (*)(const Instruction* inst, Word* frame, WorkItem& item);

/// An index into a work-item's frame. A register contains one zero-extended scalar.
using Register = std::uint32_t;

/// The data of an instruction that is too large or too rarely used to be stored inline.
struct InstructionDetails {
  const Site* site = nullptr;
  const Register* operands = nullptr;
  std::uint32_t operandCount = 0;
  std::uint32_t resultCount = 0;
};

inline void gatherOperands(const InstructionDetails& details, const Word* frame, Word* operands) {
  for (std::uint32_t i = 0; i < details.operandCount; ++i)
    operands[i] = frame[details.operands[i]];
}

struct Instruction {
  /// Offsets in instructions, relative to this one.
  struct Jump {
    std::int32_t ifTrue;
    std::int32_t ifFalse;
  };
  struct Addressing {
    std::uint32_t scale;
    std::uint32_t limit; ///< The alignment or, for a private object, its size.
  };

  Handler handler = nullptr;
  Register result = 0; ///< The first of the consecutive result registers.
  /// `a`, `b` and `c` are the first three operands. Some handlers use them for immediates instead.
  Register a = 0;
  Register b = 0;
  Register c = 0;
  union {
    Word immediate = 0;
    Jump jump;
    Addressing addressing;
  };
  const InstructionDetails* details = nullptr;
};

#ifdef __clang__
#define CLSIM_TAIL_CALL [[clang::musttail]]
#else
#define CLSIM_TAIL_CALL
#endif

/// Ends a handler with a tail call to the handler of `next`.
#define CLSIM_GO_TO(next)                                                                                    \
  do {                                                                                                       \
    const Instruction* const nextInst = (next);                                                              \
    CLSIM_TAIL_CALL return nextInst->handler(nextInst, frame, item);                                         \
  } while (false)

} // namespace clsim

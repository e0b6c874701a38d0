#pragma once

// The interpreter's back end: converts the decoder's virtual instructions to executable register code.

#include "interpreter/operation_handlers.hpp"
#include "interpreter/register_code.hpp"

#include <array>
#include <vector>

namespace clsim {

/// An instruction over virtual registers. Only the registers of phis have more than one definition.
struct VirtualInstruction {
  Handler handler = nullptr; ///< Null for a runtime operation, whose handler depends on `site`.
  std::uint32_t block = 0;   ///< The id of its basic block.
  std::vector<Register> operands;
  Register result = 0;
  std::uint32_t resultCount = 0; ///< The results are in consecutive registers.
  Word immediate = 0;
  const Site* site = nullptr;
  Indexing indexing;
  bool hasDetails = false;
  bool isPhiMove = false;
  bool isJump = false;
  std::array<std::uint32_t, 2> targets{}; ///< Indices of virtual instructions.
};

/// Removes dead instructions, allocates registers by linear scan, and fills in `code`. Only block-local
/// values share registers.
void assemble(std::vector<VirtualInstruction> virtualInsts, const FixedRegisters& fixed,
              Register virtualRegisterCount, const KernelModel& kernel, RegisterCode& code);

} // namespace clsim

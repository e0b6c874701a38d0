// A pending transfer is host memory that a command owns until it is host-synchronized: the source of a
// non-blocking write, or the destination of a non-blocking read. An AccessMonitor traps accesses as they
// happen. A write that it misses is detected by comparing the contents when the transfer finishes.
#pragma once

#include "api/icd/command_state.hpp"
#include "api/icd/host/trap.hpp"
#include "core/byte_set.hpp"

namespace clsim::icd {

/// The host addresses that `command` reads or writes.
struct TransferRange {
  CommandStateRef command;
  ByteSet addresses;
  bool isDestination = false; ///< True if the command writes `addresses`, false if it only reads them.
};

/// Reports a host access to `transfer` that a trap caught.
void reportTransferAccess(const TransferRange& transfer, const AccessViolation& violation);
/// Reports a modification that was found by comparing the contents, not by a trap.
void reportModifiedTransfer(const TransferRange& transfer, bool isFreed);
void reportConflictingCommand(const TransferRange& transfer, const CommandState& conflictingCommand,
                              bool writes);

/// Called before the running `command` reads or writes `addresses`. Finishes the conflicting pending
/// transfers, so that the command observes their results, and reports each one that is not ordered before it.
void beginHostMemoryAccess(const CommandState& command, const ByteSet& addresses, bool writes);

/// Records that `command` read `addresses`. The host must not modify them until the command is
/// host-synchronized.
void registerTransferSource(const CommandStateRef& command, ByteSet addresses);
/// Records that `command` wrote `addresses`. Until it is host-synchronized they contain poison, and the host
/// must not access them.
void registerTransferDestination(const CommandStateRef& command, ByteSet addresses);

/// Returns the subset of `addresses` whose results are being withheld.
ByteSet findPendingDestinations(const ByteSet& addresses);

inline std::byte* toPointer(std::uint64_t address) {
  return reinterpret_cast<std::byte*>(address);
}

inline std::uint64_t toAddress(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Returns false if the host has returned the memory to the operating system.
bool isHostMemoryMapped(const ByteSet& addresses);

} // namespace clsim::icd

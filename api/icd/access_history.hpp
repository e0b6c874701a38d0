#pragma once

// Detects `queue-race` findings: conflicting accesses by commands that happens-before does not order.

#include "api/icd/command_state.hpp"
#include "api/icd/range_index.hpp"

#include <optional>
#include <string>

namespace clsim::icd {

enum class AccessType : std::uint8_t { Read, Write, Atomic };

/// Returns "reads", "writes" or "atomically updates".
std::string_view getAccessVerb(AccessType type);

/// A command's access to an allocation.
struct MemoryAccess {
  CommandStateRef command;
  AccessType type = AccessType::Read;
  ByteSet bytes;
  std::string argumentSuffix; ///< For a kernel, text such as " as 'out'". Hashed into fingerprints.

  [[nodiscard]] bool isExpired() const { return command->isRetired(); }
};

/// The accesses to one allocation that a later command may still race with.
class AccessHistory {
public:
  /// Records an access by the running command, and reports a `queue-race` if a conflicting access does not
  /// happen before it.
  void addAccess(MemoryAccess access, const std::string& memoryName);
  /// Returns the accessing commands that are not host-synchronized. Any that is omitted happens before one of
  /// these.
  [[nodiscard]] CommandStateList getUnsynchronizedCommands();

private:
  std::array<RangeIndex<MemoryAccess>, 3> accessesByType_;
  CommandStateRef lastCommand_;
  bool isTotallyOrdered_ = true; ///< Whether each access happens before the next, as in one in-order queue.
};

} // namespace clsim::icd

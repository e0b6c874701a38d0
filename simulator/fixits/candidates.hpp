#pragma once

// Generates source edits that might fix a finding. fixit_search.hpp compiles and tests them.

#include "simulator/fixits/editable_source.hpp"
#include "simulator/launch.hpp"

namespace clsim {

/// An edit that might fix a finding. It is reported only if it compiles and reruns confirm it.
struct FixItCandidate {
  Edits edits;
  std::string message; ///< "put 'barrier(CLK_LOCAL_MEM_FENCE);' before this line"
  SourceRange location;
  /// "before line 5" if it inserts a barrier, and otherwise empty. Such candidates may be combined.
  std::string barrierPosition;
};

using FixItCandidates = std::vector<FixItCandidate>;

/// The inputs from which the candidates for one finding are generated.
struct FixItContext {
  const Finding& finding;
  const Launch& launch; ///< With its full range.
  const EditableSource& source;
};

// Each generator returns its most likely candidate first, and none for a kind of finding that it does not
// handle.
FixItCandidates widenBarrierFlags(const FixItContext& context);
FixItCandidates addBarriers(const FixItContext& context);
FixItCandidates moveBarrierOutOfBranch(const FixItContext& context);
FixItCandidates makeUpdateAtomic(const FixItContext& context);
FixItCandidates addBoundsGuard(const FixItContext& context);
FixItCandidates zeroAccumulator(const FixItContext& context);

} // namespace clsim

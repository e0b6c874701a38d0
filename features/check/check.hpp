#pragma once

// `check` searches for a launch of a kernel that has a finding, by varying its sizes, scalars, buffer
// contents and schedule.
//
// The request defines what may vary (input_space.hpp). The search (input_search.hpp) tries boundary values,
// and then follows the feedback from the kernel's probes. The input of each cause is shrunk
// (shrink_input.hpp), and varied to find the conditions of the failure (conditions.hpp). Every finding comes
// from a launch that was actually run.

#include "features/check/oracle.hpp"
#include "features/search/search_limits.hpp"
#include "simulator/program.hpp"
#include "simulator/request/launch_request.hpp"

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace clsim {

/// The coverage of the search of one kernel.
struct KernelCheckResult {
  std::string kernel;
  std::uint64_t runCount = 0;
  std::uint64_t truncatedCount = 0; ///< Runs that exceeded the loop or memory limits.
  std::set<SourceRange> reached;    ///< Both sets hold the start of each line that has code.
  std::set<SourceRange> unreached;
};

/// Searches the inputs of `request`, and adds the findings and gaps to `result`, which then needs
/// finalizeFindings(). `program` must be compileRequest(request). The result does not depend on the thread
/// count. Throws InputError and Unsupported.
KernelCheckResult check(const LaunchRequest& request, const Program& program, const SearchBudget& limits,
                        const ResultOracle& oracle, CommandResult& result);

} // namespace clsim

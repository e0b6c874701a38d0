#pragma once

// Test helpers that compile and run a fragment of OpenCL C as the body of a kernel.

#include "simulator/run.hpp"

#include <string>
#include <vector>

namespace clsim {

/// Runs `kernel void k(parameters) { body }` on one work-group of `itemCount` work-items.
RunResult runKernelBody(const std::string& parameters, const std::string& body,
                        const std::vector<Argument>& arguments = {}, std::uint64_t itemCount = 1);

/// Expects that each of the OpenCL C `expressions` is true in every lane, and that there are no findings.
/// They are evaluated in order, after `declarations`. `V(x)` evaluates to x, but prevents constant folding.
void expectTrue(const std::string& declarations, const std::vector<std::string>& expressions,
                const std::string& parameters = {}, const std::vector<Argument>& arguments = {});

std::vector<FindingKind> getFindingKinds(const RunResult& result);

} // namespace clsim

#pragma once

// Generates the inputs that `check` tries: boundary values and random mutations.

#include "core/random.hpp"
#include "features/check/input_space.hpp"

namespace clsim {

/// An input that may still violate the conditions, and the terms that repairInput() must not change.
struct CandidateInput {
  Input input;
  std::vector<Term> pinned;
};

/// Returns the boundary values of `term` for the sizes of `input`.
std::vector<Real> getBoundaryValues(const InputSpace& space, const Input& input, const Term& term);

/// Returns `initialInput` with one term at one boundary value, for every term and value. The terms are
/// interleaved, with the likeliest values first.
std::vector<CandidateInput> makeBoundaryCandidates(const InputSpace& space, const Input& initialInput);

/// Applies a few random changes. Unless `mayChangeDefaulted`, every Defaulted term is reset to its default.
CandidateInput mutateInput(const InputSpace& space, const Input& input, bool mayChangeDefaulted,
                           Random& random);

} // namespace clsim

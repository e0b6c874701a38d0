#pragma once

// Formats an Input as launch options. Every input is run from the options that replay it, so the two cannot
// differ.

#include "features/check/input_space.hpp"

namespace clsim {

/// Returns the value of a varying argument, or nothing if it equals that of the saved run. An auto-sized
/// buffer is formatted without a length, unless `length` is set.
std::optional<std::string> formatArgument(const InputSpace& space, const Input& input, std::size_t parameter,
                                          std::optional<std::uint64_t> length = {});

/// Returns the function that fills an auto-sized buffer whose value is `value`.
Allocation::Initializer makeAllocationInitializer(const InputSpace& space, std::size_t parameter,
                                                  const std::string& value);

/// Like InputSpace::getValue(), but `term` may also be a value in a buffer.
Real getValueAt(const InputSpace& space, const Input& input, const Term& term);

/// Copies the sizes and the schedule of `input` to `request`.
void setSizesAndSchedule(LaunchRequest& request, const InputSpace& space, const Input& input);

/// Returns the request with which `clsim run` reproduces `input`, with every length explicit. `requiredBytes`
/// comes from a run of `input`.
LaunchRequest makeReplayRequest(const InputSpace& space, const Input& input,
                                std::span<const std::uint64_t> requiredBytes);

} // namespace clsim

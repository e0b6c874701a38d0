#pragma once

// Runs generated kernels on PoCL, an independent OpenCL implementation, to obtain reference results.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace clsim {

/// A program of generated kernels, built by PoCL. The methods throw if PoCL fails.
class PoclProgram {
public:
  explicit PoclProgram(const std::string& text);
  ~PoclProgram();
  PoclProgram(const PoclProgram&) = delete;
  PoclProgram& operator=(const PoclProgram&) = delete;

  std::vector<std::uint64_t> runKernel(const std::string& kernel, std::span<std::uint64_t> inputs);

private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace clsim

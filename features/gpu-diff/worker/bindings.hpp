#pragma once

// Includes Khronos's C++ bindings. Their release 2.0.16 copies a vector of devices before it defines the
// device class. In C++20, Clang instantiates the constexpr members of std::vector immediately, and fails. The
// members of this vector are not constexpr, so they are instantiated at the end of the file.

#include <vector>

namespace cl {

// NOLINTBEGIN(readability-identifier-naming,modernize-use-equals-default): defaults would be constexpr.
template <class T>
struct vector : std::vector<T> {
  using std::vector<T>::vector;
  vector() {}
  vector(const vector& other) : std::vector<T>(other) {}
  vector& operator=(const vector&) = default;
  ~vector() {}
};
// NOLINTEND(readability-identifier-naming,modernize-use-equals-default)

} // namespace cl

#define CL_HPP_NO_STD_VECTOR
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#pragma once

// The OpenCL C library, as tables of functions from words to a word. They are independent of LLVM and of
// work-items: the frontend looks one up by name and type, and the engines call it.
//
// None depends on the inexact functions of the host's libm, whose results vary by processor. The math
// functions use SLEEF's portable code, and the others are exact.

#include "core/operations.hpp"

#include <cstdint>
#include <string_view>

namespace clsim {

enum class Rounding : std::uint8_t { NearestEven, TowardZero, TowardPositive, TowardNegative };

/// Returns the conversion between any two scalar types. Floating point to integer always saturates, and
/// converts NaN to 0.
PureFunction getConversionFunction(Scalar from, Scalar to, Rounding rounding, bool saturate);

/// Returns the math, common or geometric function with the OpenCL C name `name`, or null if there is none.
///
/// A result that is stored through a pointer has a separate function: "frexp.exponent", "remquo.quotient" and
/// "lgamma.sign". "length" takes four lanes. "normalize" takes the lane to compute, and then all four.
PureFunction findMathFunction(std::string_view name, Scalar type);

/// Returns the integer function with the OpenCL C name `name`, or null if there is none.
PureFunction findIntegerFunction(std::string_view name, Scalar type);

} // namespace clsim

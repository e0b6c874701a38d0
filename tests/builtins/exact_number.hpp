#pragma once

#include "builtins/floating_point.hpp"

#include <cstdint>

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace clsim {

/// An MPFR number with far more precision than a double.
class ExactNumber {
public:
  ExactNumber() { mpfr_init2(value_, 128); }
  ExactNumber(Scalar type, Word bits) : ExactNumber() {
    if (getScalarInfo(type).isFloat)
      mpfr_set_d(value_, decodeFloat(type, bits), MPFR_RNDN);
    else if (getScalarInfo(type).isSigned)
      mpfr_set_sj(value_, signExtend(bits, getScalarInfo(type).bytes), MPFR_RNDN);
    else
      mpfr_set_uj(value_, bits, MPFR_RNDN);
  }
  ~ExactNumber() { mpfr_clear(value_); }
  ExactNumber(const ExactNumber&) = delete;
  ExactNumber& operator=(const ExactNumber&) = delete;

  mpfr_ptr get() { return value_; }

  /// Returns the distance in ULPs from this number to the floating-point value `bits`. A mismatched NaN,
  /// infinity or zero is infinitely distant.
  double computeUlpError(Scalar type, Word bits) {
    constexpr double kInfiniteError = std::numeric_limits<double>::infinity();
    const FloatFormat format = getFloatFormat(type);
    const double actual = decodeFloat(type, bits);
    if (mpfr_nan_p(value_) != 0 || std::isnan(actual))
      return mpfr_nan_p(value_) != 0 && bits == format.getCanonicalNan() ? 0 : kInfiniteError;
    if (mpfr_regular_p(value_) == 0)
      return bits == encodeFloat(type, mpfr_get_d(value_, MPFR_RNDN)) ? 0 : kInfiniteError;

    // An infinity represents the first power of two that overflows, and every larger value.
    const long binade = std::clamp<long>(mpfr_get_exp(value_) - 1, 1 - format.getBias(), format.getBias());
    ExactNumber error(type, bits);
    if (std::isinf(actual)) {
      mpfr_set_si_2exp(error.get(), actual < 0 ? -1 : 1, format.getBias() + 1, MPFR_RNDN);
      if ((mpfr_sgn(value_) < 0) == (actual < 0) && mpfr_cmpabs(value_, error.get()) > 0)
        return 0;
    }
    mpfr_sub(error.get(), error.get(), value_, MPFR_RNDN);
    mpfr_mul_2si(error.get(), error.get(), format.fractionBits - binade, MPFR_RNDN);
    return std::fabs(mpfr_get_d(error.get(), MPFR_RNDN));
  }

private:
  mpfr_t value_{};
};

} // namespace clsim

find_library(CLSIM_MPFR mpfr REQUIRED)
clsim_add_suite(builtins ${CLSIM_MPFR})

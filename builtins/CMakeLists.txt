find_library(CLSIM_SLEEF sleef REQUIRED)
clsim_add_layer(builtins USES core LIBRARIES ${CLSIM_SLEEF})

find_package(tomlplusplus 3.3 REQUIRED)
clsim_add_layer(kernel_tests SMALL USES check LIBRARIES Threads::Threads tomlplusplus::tomlplusplus)

clsim_add_layer(api SMALL USES debugger gpu_diff html kernel_tests shrinking stats EXCEPT icd LIBRARIES nlohmann_json::nlohmann_json)

# Header-only. The consuming project provides GoogleTest.
add_library(clsim_gtest INTERFACE)
add_library(clsim::gtest ALIAS clsim_gtest)
target_link_libraries(clsim_gtest INTERFACE clsim_library $<TARGET_NAME_IF_EXISTS:GTest::gmock>)

add_subdirectory(icd)

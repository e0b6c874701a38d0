find_package(OpenCL REQUIRED)

add_executable(spirv_host host.c)
target_link_libraries(spirv_host PRIVATE OpenCL::OpenCL)
set_target_properties(spirv_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

clsim_add_suite(spirv clsim_test_support nlohmann_json::nlohmann_json)
add_dependencies(spirv_test clsim_icd clsim_program spirv_host)
target_compile_definitions(spirv_test PRIVATE CLSIM_SPIRV_HOST="$<TARGET_FILE:spirv_host>")

clsim_add_suite(cli clsim_test_support nlohmann_json::nlohmann_json)
add_dependencies(cli_test clsim_program)

add_test(NAME cli/package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_package.sh ${PROJECT_BINARY_DIR})
clsim_test_needs_packaging(cli/package)
# A sanitized library cannot be loaded by the unsanitized example project.
if(CLSIM_SANITIZE)
  set_tests_properties(cli/package PROPERTIES DISABLED ON)
endif()

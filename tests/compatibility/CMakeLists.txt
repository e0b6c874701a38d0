clsim_add_suite(compatibility clsim_test_support nlohmann_json::nlohmann_json)
add_dependencies(compatibility_test clsim_program clsim_icd)

add_test(NAME compatibility/headers
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_headers.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
# A sanitized library cannot be loaded by a program that is not.
if(CLSIM_SANITIZE)
  set_tests_properties(compatibility/headers PROPERTIES DISABLED ON)
endif()

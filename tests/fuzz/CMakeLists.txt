clsim_add_suite(fuzz clsim_test_support nlohmann_json::nlohmann_json)

if(CLSIM_SANITIZE STREQUAL address)
  add_executable(fuzzer EXCLUDE_FROM_ALL $<FILTER:$<TARGET_OBJECTS:fuzz_test>,INCLUDE,targets[.]cpp>)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE clsim_internals clsim_test_support fmt::fmt)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()

add_library(clsim_test_support STATIC launches.cpp seeded_bugs.cpp support.cpp tools.cpp)
clsim_configure(clsim_test_support)
clsim_use_precompiled(clsim_test_support clsim_test_headers)
target_compile_options(clsim_test_support PRIVATE -O0)
target_compile_definitions(clsim_test_support PRIVATE
  CLSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CLSIM_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CLSIM_SANITIZER_RUNTIME="${CLSIM_SANITIZER_RUNTIME}" CLSIM_PYTHON="${CLSIM_PYTHON}"
  CLSIM_SKIP_TESTS_WITHOUT_TOOLS=$<BOOL:${CLSIM_SKIP_TESTS_WITHOUT_TOOLS}>)
target_include_directories(clsim_test_support PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(clsim_test_support PUBLIC GTest::gmock)

find_package(GTest REQUIRED)
include(GoogleTest)

option(CLSIM_SKIP_TESTS_WITHOUT_TOOLS "Skip the tests whose tool is missing, such as a browser, rather than fail" OFF)
# Only Debian's own Python can import Debian's packages.
find_program(CLSIM_PYTHON python3 HINTS /usr/bin REQUIRED)

# clsim_test_needs(TEST TOOL COMMAND...): COMMAND succeeds if TOOL is installed. A GoogleTest test uses
# CLSIM_NEEDS instead.
function(clsim_test_needs test tool)
  if(CLSIM_SKIP_TESTS_WITHOUT_TOOLS)
    execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(NOT status EQUAL 0)
      message(NOTICE "The test ${test} will be skipped: it needs ${tool}")
      set_tests_properties(${test} PROPERTIES DISABLED ON)
    endif()
  endif()
endfunction()

# The packages bundle Debian's libraries, so they can only be built on Debian.
function(clsim_test_needs_packaging test)
  clsim_test_needs(${test} "a build with Debian's packages" dpkg-query --search ${CLSIM_LLVM_CONFIG})
endfunction()

clsim_precompile(clsim_test_headers <gmock/gmock.h> <fstream>)
target_link_libraries(clsim_test_headers PRIVATE GTest::gmock)
# Optimizing test code costs more time than it saves.
target_compile_options(clsim_test_headers PRIVATE -O0)

# A second link of the library that also exports its internal symbols.
clsim_link_layers(clsim_internals ${CMAKE_CURRENT_SOURCE_DIR}/internals.map)
target_include_directories(clsim_internals PUBLIC ${PROJECT_SOURCE_DIR})

# Tests must not touch the user's kernel cache.
set(test_cache_env XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache)

# clsim_add_suite(NAME [LIBRARY...]): builds the sources of the current directory as one test executable.
function(clsim_add_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  clsim_configure(${name}_test)
  clsim_use_precompiled(${name}_test clsim_test_headers)
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  # The library hides its copy of LLVM, so a suite that handles IR links the layers that it tests instead.
  if(NOT clsim_llvm IN_LIST ARGN)
    target_link_libraries(${name}_test PRIVATE clsim_internals)
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}/ DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 600 ENVIRONMENT ${test_cache_env})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()

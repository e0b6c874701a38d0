cmake_minimum_required(VERSION 3.25)
project(clsim VERSION 0.2.0 DESCRIPTION "A simulator for OpenCL's work-group semantics" LANGUAGES C CXX)

option(CLSIM_BUILD_TESTS "Build the test suite" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/sanitizers.cmake)
include(cmake/precompiled-headers.cmake)

# Each directory's target lists the layers that it may include.
add_subdirectory(core)
add_subdirectory(builtins)
add_subdirectory(memory-model)
add_subdirectory(scheduler)
add_subdirectory(frontend)
add_subdirectory(runtime)
add_subdirectory(interpreter)
add_subdirectory(jit)
add_subdirectory(simulator)
add_subdirectory(features)
add_subdirectory(api)
add_subdirectory(cli)

include(cmake/library.cmake)

clsim_enable_fuzzer_coverage(
  builtins/printf_format.cpp frontend/language.cpp frontend/spirv/translator.cpp
  simulator/io/*.cpp simulator/parsing/*.cpp simulator/request/*.cpp simulator/diagnosis/suppressions.cpp
  features/debugger/*.cpp features/gpu-diff/recording.cpp features/kernel-tests/*.cpp features/search/shard.cpp)

include(cmake/clsim-add-tests.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/packaging.cmake)
endif()

if(CLSIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

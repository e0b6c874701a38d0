# A project that tests its kernels with clsim, and needs no GPU for it.
cmake_minimum_required(VERSION 3.25)
project(kernel-tests CXX)

set(CLSIM_REPOSITORY "" CACHE STRING "A git URL to build clsim from, instead of using an installed one")
if(CLSIM_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(clsim GIT_REPOSITORY ${CLSIM_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(clsim)
else()
  find_package(clsim REQUIRED)
endif()
find_package(GTest REQUIRED)

enable_testing()
clsim_add_tests(kernels)

add_executable(sum_test sum_test.cpp)
target_link_libraries(sum_test PRIVATE clsim::gtest GTest::gmock_main)
add_test(NAME sum_test COMMAND sum_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

find_package(OpenCL REQUIRED)

add_executable(sum_host ${PROJECT_SOURCE_DIR}/examples/hosts/sum.c)
target_link_libraries(sum_host PRIVATE OpenCL::OpenCL)
set_target_properties(sum_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# Unoptimized, so that each access stays on its line.
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.c)
add_executable(scenarios ${scenarios})
target_compile_options(scenarios PRIVATE -g -O0 -Wall -Wextra)
target_link_libraries(scenarios PRIVATE OpenCL::OpenCL Threads::Threads)
set_target_properties(scenarios PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# A directory is the only form of OCL_ICD_VENDORS that both loaders accept, so the suite runs under either.
set(vendors ${CMAKE_CURRENT_BINARY_DIR}/vendors)
file(GENERATE OUTPUT ${vendors}/clsim.icd CONTENT "$<TARGET_FILE:clsim_icd>\n")

clsim_add_suite(icd clsim_test_support OpenCL::OpenCL nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(icd_test clsim_icd clsim_program scenarios sum_host)
target_compile_definitions(icd_test PRIVATE CL_TARGET_OPENCL_VERSION=300
  CLSIM_ICD="$<TARGET_FILE:clsim_icd>" CLSIM_SUM_HOST="$<TARGET_FILE:sum_host>"
  CLSIM_VENDORS="${vendors}/" CLSIM_SCENARIOS="$<TARGET_FILE:scenarios>")

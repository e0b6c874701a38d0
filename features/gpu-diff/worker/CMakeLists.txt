find_package(OpenCL REQUIRED)
include(GNUInstallDirs)

# Not linked to the library: a driver's Clang must not share a process with clsim's. The library finds it by relative path.
add_executable(clsim-device main.cpp driver.cpp ../devices/protocol.cpp)
clsim_configure(clsim-device)
clsim_use_precompiled(clsim-device clsim_common_headers)
# Limit inlining to save compile time: the worker only passes buffers to a driver.
target_compile_options(clsim-device PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=25>")
target_include_directories(clsim-device PRIVATE $<TARGET_PROPERTY:clsim_gpu_diff,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(clsim-device PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(clsim-device PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clsim)
install(TARGETS clsim-device RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/clsim)

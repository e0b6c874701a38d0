find_package(OpenCL REQUIRED)
include(GNUInstallDirs)

clsim_add_objects(driver USES api)
target_include_directories(clsim_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(clsim_driver PRIVATE
  CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_0_APIS CLSIM_VERSION="${PROJECT_VERSION}")

add_library(clsim_icd MODULE $<TARGET_OBJECTS:clsim_driver>)
target_link_libraries(clsim_icd PRIVATE clsim_library fmt::fmt Threads::Threads xxhash ${CMAKE_DL_LIBS})
# `nodelete`: handles and the exit handler outlive a loader that unloads its drivers.
target_link_options(clsim_icd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(clsim_icd PROPERTIES
  OUTPUT_NAME clsim-icd LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clsim
  INSTALL_RPATH "$ORIGIN/..;$ORIGIN/bundled")

# No file goes into /etc/OpenCL/vendors: installing clsim must not change which device other programs select.
install(TARGETS clsim_icd LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/clsim)

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# From fmt 12, <fmt/core.h> declares fmt::format only if this macro is defined.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_DEPRECATED_HEAVY_CORE)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/llvm.cmake)

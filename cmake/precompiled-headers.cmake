# Without precompiled headers, reparsing the same libraries would take half of the build and lint time.
add_custom_target(clsim_precompiled_headers)

# clsim_precompile(NAME [HEADER...]): precompiles the common headers and each HEADER. Its flags must match its users'.
function(clsim_precompile name)
  set(source ${PROJECT_BINARY_DIR}/precompiled/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT ${source})
  clsim_configure(${name})
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
    <boost/iterator/indirect_iterator.hpp> <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
  # A timestamp in the PCH would defeat ccache.
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  add_dependencies(clsim_precompiled_headers ${name})
endfunction()

# Clang only: GCC rejects a precompiled header in a target that defines additional macros.
function(clsim_use_precompiled target headers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

clsim_precompile(clsim_common_headers)
# Nearly every source from the simulator upwards includes these, and instantiating their members takes seconds.
clsim_precompile(clsim_simulator_headers
  <simulator/report/json.hpp> <simulator/request/prepared_launch.hpp> <simulator/run.hpp>
  <simulator/verdict/command_result.hpp>)
target_include_directories(clsim_simulator_headers PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
clsim_precompile(clsim_llvm_headers
  <llvm/IR/DebugInfo.h> <llvm/IR/DebugInfoMetadata.h> <llvm/IR/Dominators.h> <llvm/IR/IRBuilder.h>
  <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/Transforms/Utils/BasicBlockUtils.h>
  <llvm/Transforms/Utils/Cloning.h>)
target_link_libraries(clsim_llvm_headers PRIVATE clsim_llvm)

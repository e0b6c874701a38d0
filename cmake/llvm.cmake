# Defines the target clsim_llvm for Clang and LLVM. The version-dependent C++ code is in
# frontend/llvm_versions.hpp.

find_program(CLSIM_LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config REQUIRED
             DOC "The llvm-config of the LLVM to build with")
function(clsim_query_llvm_config variable)
  execute_process(COMMAND ${CLSIM_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${variable} ${output} PARENT_SCOPE)
endfunction()

clsim_query_llvm_config(llvm_version --version)
string(REGEX MATCH "^[0-9]+" CLSIM_LLVM_VERSION ${llvm_version})
# Each Clang version emits different IR, so an untested version could compile and still give wrong verdicts.
if(NOT CLSIM_LLVM_VERSION MATCHES "^(19|22)$")
  message(FATAL_ERROR "clsim needs LLVM 19 or 22, but ${CLSIM_LLVM_CONFIG} reports ${llvm_version}. "
                      "Select another with -DCLSIM_LLVM_CONFIG=PATH, or see docs/installing.md.")
endif()

clsim_query_llvm_config(CLSIM_LLVM_INCLUDE_DIR --includedir)
clsim_query_llvm_config(CLSIM_LLVM_LIBRARY_DIR --libdir)
clsim_query_llvm_config(CLSIM_LLVM_PROGRAM_DIR --bindir)
clsim_query_llvm_config(llvm_archives --link-static --libfiles
  coverage frontenddriver frontendhlsl frontendopenmp lto native option orcjit passes symbolize windowsdriver)

# The archives are linked by path: Debian's imported targets pull in the shared LLVM, and a shared Clang
# crashes PoCL in the same process.
set(clang_archives CodeGen Frontend Driver Parse Serialization Sema APINotes Analysis ASTMatchers Edit AST
                   Support Lex Basic)
if(CLSIM_LLVM_VERSION GREATER_EQUAL 22)
  list(INSERT clang_archives 3 Options)
  list(INSERT clang_archives 8 AnalysisLifetimeSafety)
endif()
list(TRANSFORM clang_archives REPLACE "(.+)" "${CLSIM_LLVM_LIBRARY_DIR}/libclang\\1.a")

add_library(clsim_llvm INTERFACE)
target_include_directories(clsim_llvm SYSTEM INTERFACE ${CLSIM_LLVM_INCLUDE_DIR})
target_link_libraries(clsim_llvm INTERFACE ${clang_archives} ${llvm_archives} ZLIB::ZLIB zstd Threads::Threads)

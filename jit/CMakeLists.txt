clsim_add_layer(jit USES runtime LIBRARIES clsim_llvm ${CMAKE_DL_LIBS})
# -fsanitize=function reads a signature that precedes the callee, and generated code has none.
target_compile_options(clsim_jit PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

# The export list is computed from the object file of this source.
set_source_files_properties(inline_operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The bitcode must match the linked LLVM's version, whichever compiler builds the rest.
find_program(CLSIM_BITCODE_COMPILER clang++ HINTS ${CLSIM_LLVM_PROGRAM_DIR} NO_DEFAULT_PATH REQUIRED)
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/inline_operations.bc)
add_custom_command(OUTPUT ${bitcode}
  COMMAND ${CLSIM_BITCODE_COMPILER} -std=c++20 -O2 -fPIC -fno-exceptions -fno-asynchronous-unwind-tables
          -fno-unroll-loops -fno-vectorize -fno-slp-vectorize -ffp-contract=off -I${PROJECT_SOURCE_DIR}
          -I${PROJECT_SOURCE_DIR}/include
          -MD -MF ${bitcode}.d -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/inline_operations.cpp -o ${bitcode}
  DEPENDS inline_operations.cpp
  DEPFILE ${bitcode}.d
  VERBATIM)
clsim_embed(clsim_jit kInlineOperations ${bitcode})

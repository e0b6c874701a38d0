set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

option(CLSIM_WARNINGS_ARE_ERRORS "Fail the build on a warning" ${PROJECT_IS_TOP_LEVEL})
option(CLSIM_UNITY_BUILD "Compile the sources of a directory together, which makes a cold build much faster" ON)

# Sets the flags for all clsim code. FP contraction would make results depend on the host. Executables get -fPIC too,
# so that they can share the library's precompiled headers.
function(clsim_configure target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${CLSIM_WARNINGS_ARE_ERRORS}>:-Werror>
    -ffp-contract=off -fno-math-errno -fPIC -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# clsim_enable_unity(TARGET SOURCE...): one translation unit for up to 16 sources of a directory. Separate units spend
# most of their time instantiating and optimizing the same templates. File-local names must be unique in a directory.
function(clsim_enable_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CLSIM_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    string(MAKE_C_IDENTIFIER "_${directory}" directory)
    list(LENGTH sources_${directory} index)
    list(APPEND sources_${directory} ${source})
    math(EXPR batch "${index} / 16")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch}${directory})
  endforeach()
endfunction()

# clsim_add_objects(NAME [SMALL] [USES LAYER...] [LIBRARIES LIBRARY...] [EXCEPT DIRECTORY]): compiles the sources
# under the current directory as the object library clsim_NAME.
# SMALL is for code outside the engines' inner loops: it inlines only trivial functions, which saves a third of its
# compile time.
#
# The project's root is not on the include path. Each layer is included through its own symlink instead, so a source
# that includes a layer which its target does not use, directly or through another, fails to compile.
function(clsim_add_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SMALL EXCEPT "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^${arg_EXCEPT}/")
  add_library(clsim_${name} OBJECT ${sources})
  clsim_configure(clsim_${name})
  clsim_enable_unity(clsim_${name} ${sources})
  if(arg_SMALL)
    target_compile_options(clsim_${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=25>")
  endif()
  if(clsim_llvm IN_LIST arg_LIBRARIES)
    clsim_use_precompiled(clsim_${name} clsim_llvm_headers)
  elseif(TARGET clsim_simulator) # This layer is the simulator, or is above it.
    clsim_use_precompiled(clsim_${name} clsim_simulator_headers)
  else()
    clsim_use_precompiled(clsim_${name} clsim_common_headers)
  endif()

  file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(symlink_root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET directory PARENT_PATH parent)
  file(MAKE_DIRECTORY ${symlink_root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${symlink_root}/${directory} SYMBOLIC)
  target_include_directories(clsim_${name} PUBLIC ${symlink_root})
  list(TRANSFORM arg_USES PREPEND clsim_)
  target_link_libraries(clsim_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()

# Like clsim_add_objects, and also links the target into the library.
function(clsim_add_layer name)
  clsim_add_objects(${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY CLSIM_LAYERS clsim_${name})
endfunction()

# clsim_embed(TARGET SYMBOL FILE): embeds FILE as the bytes from `SYMBOL` to `SYMBOLEnd`, which is a NUL.
function(clsim_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".section .rodata\n.balign 16\n.global @symbol@, @symbol@End\n.hidden @symbol@, @symbol@End\n"
        "@symbol@:\n.incbin \"@file@\"\n@symbol@End:\n.byte 0\n.previous");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

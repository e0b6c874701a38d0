# Packed relocations make the library smaller and quicker to load, but an older glibc cannot load it at all.
include(CheckCSourceCompiles)
check_c_source_compiles("#include <features.h>
  _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); int main(void) {}" CLSIM_HAS_PACKED_RELOCATIONS)

# clsim_link_layers(TARGET VERSION_SCRIPT): links all layers into one shared library that hides Clang and LLVM.
function(clsim_link_layers target version_script)
  add_library(${target} SHARED)
  get_property(layers GLOBAL PROPERTY CLSIM_LAYERS)
  list(TRANSFORM layers REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
  target_link_libraries(${target} PRIVATE ${layers})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # `now`: lazy binding would need more stack than a fiber has. The build id is part of every disk cache key.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${version_script} LINKER:-Bsymbolic LINKER:--gc-sections
    LINKER:--build-id LINKER:-z,now $<$<BOOL:${CLSIM_HAS_PACKED_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${version_script})
  add_dependencies(${target} clsim-device)
endfunction()

file(GLOB CLSIM_PUBLIC_HEADERS CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/clsim/*.hpp)
set(export_map ${PROJECT_BINARY_DIR}/exports.map)
set(client_objects $<TARGET_OBJECTS:clsim_cli> $<TARGET_OBJECTS:clsim_driver>
                   $<FILTER:$<TARGET_OBJECTS:clsim_jit>,INCLUDE,inline_operations>)
add_custom_command(OUTPUT ${export_map}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DHEADERS=${CLSIM_PUBLIC_HEADERS}" "-DCLIENT_OBJECTS=${client_objects}"
          -DOUTPUT=${export_map} -P ${CMAKE_CURRENT_LIST_DIR}/write-exports.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/write-exports.cmake ${CLSIM_PUBLIC_HEADERS} ${client_objects}
          clsim_cli clsim_driver clsim_jit
  VERBATIM)

clsim_link_layers(clsim_library ${export_map})
add_library(clsim::clsim ALIAS clsim_library)
target_sources(clsim_library PRIVATE ${export_map})
set_target_properties(clsim_library PROPERTIES OUTPUT_NAME clsim SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(CLSIM_SANITIZE "" CACHE STRING "Build under sanitizers: 'address', which includes UBSan, or 'thread'")

if(CLSIM_SANITIZE STREQUAL address)
  set(runtime asan)
  # Debian's LLVM has no type information for vptr to check.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # LLVM's inline allocators would poison memory that its prebuilt ones then hand out.
  target_compile_definitions(clsim_llvm INTERFACE __asan_poison_memory_region=__asan_unpoison_memory_region)
elseif(CLSIM_SANITIZE STREQUAL thread)
  set(runtime tsan)
  # The fibers of a thread never run concurrently, so TSan can treat them as that thread. Registering each would exhaust
  # its 256 thread slots and discard its history. As a result, TSan cannot keep call stacks.
  set(sanitizers -fsanitize=thread)
  add_compile_options(-fno-sanitize-thread-func-entry-exit)
  add_compile_definitions(CLSIM_THREAD_SANITIZER)
elseif(CLSIM_SANITIZE)
  message(FATAL_ERROR "CLSIM_SANITIZE must be 'address' or 'thread', not '${CLSIM_SANITIZE}'")
endif()

if(CLSIM_SANITIZE)
  add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer)
  # The runtime is shared so that a host without it, such as Python, can preload it and then load the ICD.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${runtime}-${CMAKE_SYSTEM_PROCESSOR}.so
                  OUTPUT_VARIABLE CLSIM_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET CLSIM_SANITIZER_RUNTIME PARENT_PATH runtime_directory)
  add_link_options(${sanitizers} -shared-libsan LINKER:-rpath,${runtime_directory})
endif()

# clsim_enable_fuzzer_coverage(PATTERN...): instruments the matching sources for libFuzzer's coverage feedback.
# They cannot use the precompiled headers, which are built without that instrumentation.
function(clsim_enable_fuzzer_coverage)
  if(NOT CLSIM_SANITIZE STREQUAL address)
    return()
  endif()
  file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  foreach(source IN LISTS sources)
    string(REGEX MATCH "^(features/)?[^/]+" layer ${source})
    set_source_files_properties(${source} DIRECTORY ${layer} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
      SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-fsanitize=fuzzer-no-link;-fno-sanitize-coverage=stack-depth")
  endforeach()
endfunction()

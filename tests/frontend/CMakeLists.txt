clsim_add_suite(frontend clsim_test_support)
add_dependencies(frontend_test clsim_program)
target_compile_definitions(frontend_test PRIVATE CLSIM_CLANG="${CLSIM_LLVM_PROGRAM_DIR}/clang")

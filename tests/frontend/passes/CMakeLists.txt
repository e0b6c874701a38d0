clsim_add_suite(passes clsim_frontend clsim_builtins clsim_core clsim_llvm)
target_link_options(passes_test PRIVATE LINKER:--gc-sections)

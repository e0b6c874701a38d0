clsim_add_layer(interpreter USES runtime LIBRARIES clsim_llvm)
# -O2 turns each handler's tail call into a jump. Clang gets `musttail` from the source instead, and the flag would
# make it reject the precompiled headers of an unoptimized build.
target_compile_options(clsim_interpreter PRIVATE $<$<NOT:$<CXX_COMPILER_ID:Clang>>:-O2>)

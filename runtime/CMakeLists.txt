clsim_add_layer(runtime USES frontend memory_model scheduler LIBRARIES clsim_llvm)

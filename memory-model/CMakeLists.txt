clsim_add_layer(memory_model USES core)

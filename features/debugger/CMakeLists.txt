clsim_add_layer(debugger SMALL USES simulator)

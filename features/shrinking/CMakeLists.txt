clsim_add_layer(shrinking SMALL USES simulator)

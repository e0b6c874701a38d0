clsim_add_layer(search SMALL USES simulator LIBRARIES Threads::Threads)

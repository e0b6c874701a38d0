clsim_add_suite(core)

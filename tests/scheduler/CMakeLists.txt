clsim_add_suite(scheduler Boost::context)

clsim_add_layer(scheduler USES core)
target_link_libraries(clsim_scheduler PUBLIC Boost::context)

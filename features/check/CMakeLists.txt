clsim_add_layer(check SMALL USES search LIBRARIES nlohmann_json::nlohmann_json)

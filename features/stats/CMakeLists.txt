clsim_add_layer(stats SMALL USES simulator LIBRARIES nlohmann_json::nlohmann_json)

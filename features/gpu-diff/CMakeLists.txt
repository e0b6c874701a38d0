clsim_add_layer(gpu_diff SMALL USES search EXCEPT worker LIBRARIES nlohmann_json::nlohmann_json xxhash)
add_subdirectory(worker)

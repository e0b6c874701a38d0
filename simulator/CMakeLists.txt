find_package(PNG REQUIRED)
clsim_add_layer(simulator SMALL USES interpreter jit LIBRARIES nlohmann_json::nlohmann_json PNG::PNG zstd)
target_compile_definitions(clsim_simulator PRIVATE CLSIM_VERSION="${PROJECT_VERSION}")

find_library(CLSIM_LIBEDIT edit REQUIRED)

clsim_add_objects(cli SMALL USES api LIBRARIES nlohmann_json::nlohmann_json Threads::Threads ${CLSIM_LIBEDIT})
target_compile_definitions(clsim_cli PRIVATE CLSIM_VERSION="${PROJECT_VERSION}")

add_executable(clsim_program $<TARGET_OBJECTS:clsim_cli>)
add_executable(clsim::program ALIAS clsim_program)
set_target_properties(clsim_program PROPERTIES OUTPUT_NAME clsim)
target_link_libraries(clsim_program PRIVATE clsim_library fmt::fmt Threads::Threads xxhash ${CLSIM_LIBEDIT})

clsim_add_layer(core LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(clsim_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(clsim_core PUBLIC Boost::headers)

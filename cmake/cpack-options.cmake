# CPack reads this once per generator.
if(CPACK_GENERATOR STREQUAL TGZ)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_directory)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_directory} clsim bundled /)
endif()

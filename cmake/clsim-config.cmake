include(${CMAKE_CURRENT_LIST_DIR}/clsim-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/clsim-add-tests.cmake)

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module STEM stem)
  string(REPLACE test_ python/ name ${stem})
  add_test(NAME ${name} COMMAND ${CLSIM_PYTHON} -m pytest -q -p no:cacheprovider ${module})
  set(environment CLSIM_PROGRAM=$<TARGET_FILE:clsim_program> CLSIM_BUILD=${PROJECT_BINARY_DIR} ${test_cache_env}
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/api/python PYTHONDONTWRITEBYTECODE=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()

clsim_test_needs_packaging(python/wheel)
# A sanitized driver cannot be loaded by an unsanitized Python.
if(CLSIM_SANITIZE)
  set_tests_properties(python/plugin python/wheel PROPERTIES DISABLED ON)
endif()

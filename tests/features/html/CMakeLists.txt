add_test(NAME html/browser COMMAND ${CLSIM_PYTHON} -B -m unittest discover --pattern *_test.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(programs CLSIM=$<TARGET_FILE:clsim_program> CLSIM_SUM_HOST=$<TARGET_FILE:sum_host>
             CLSIM_SCENARIOS=$<TARGET_FILE:scenarios> CLSIM_SANITIZER_RUNTIME=${CLSIM_SANITIZER_RUNTIME})
set_tests_properties(html/browser PROPERTIES TIMEOUT 600 ENVIRONMENT "${programs};${test_cache_env}")
clsim_test_needs(html/browser "Selenium and ChromeDriver"
                 sh -c "${CLSIM_PYTHON} -c 'import selenium' && chromedriver --version")

find_package(OpenCL REQUIRED)
clsim_add_suite(interpreter clsim_test_support OpenCL::OpenCL)

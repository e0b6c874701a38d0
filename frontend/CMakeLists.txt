clsim_add_layer(frontend SMALL USES builtins LIBRARIES clsim_llvm nlohmann_json::nlohmann_json)
clsim_embed(clsim_frontend kOpenClBaseHeader
            ${CLSIM_LLVM_LIBRARY_DIR}/clang/${CLSIM_LLVM_VERSION}/include/opencl-c-base.h)

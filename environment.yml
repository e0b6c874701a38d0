# Everything that `./dev run` and `./dev test` need, for a Linux other than Debian 12. See docs/installing.md.
name: clsim
channels:
  - conda-forge
dependencies:
  # The toolchain
  - ccache
  - clangdev=22
  - clangxx=22
  - cmake>=3.25
  - libstdcxx-devel_linux-64=16
  - lld=22
  - llvmdev=22
  - ninja
  - sysroot_linux-64=2.28
  # Libraries
  - clhpp
  - fmt
  - libboost-devel
  - libedit
  - libpng
  - nlohmann_json
  - ocl-icd
  - opencl-headers
  - sleef=3.5.1 # Other releases differ in the last bits of results.
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
  # Tests
  - clinfo
  - git
  - gmock
  - mako
  - mpfr
  - numpy
  - parallel
  - patch
  - pyopencl>=2026.1.3 # In 2026.1.1 the cache fails, with a warning.
  - pytest
  - pytest-xdist
  - python>=3.11
  - python-build
  - setuptools
  - wheel
  - zsh

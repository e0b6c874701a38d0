#!/bin/bash
# Unpacks the tarball outside the checkout and the build tree, and tests the relocated installation.
set -euxo pipefail
build_directory=$1
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

cpack --config "$build_directory/CPackConfig.cmake" -G TGZ -B packed
mkdir "moved here"
tar -xzf packed/*.tar.gz -C "moved here" --strip-components=1
rm -r packed
prefix="$work_directory/moved here"
PATH=$prefix/bin:$PATH
examples=$prefix/share/doc/clsim/examples

ldd "$prefix/bin/clsim" >libraries.txt
test "$(grep -cE "lib(clsim|fmt|tomlplusplus)\.so.* => $prefix/" libraries.txt)" = 3
test "$(grep -rlE '#include <(llvm|clang|boost)/' "$prefix/include" | wc -l)" = 0
test -s "$prefix/share/man/man1/clsim.1"

status=0
clsim run "$examples/neighbour.cl" --global 10 --local 2 >run.txt || status=$?
test $status = 1
grep -F '[uninitialized]' run.txt
clsim test "$examples/kernel-tests/kernels"
clsim diff "$examples/kernel-tests/kernels/sum.cl" --kernel sum --global 8 --local 4 --format json >diff.json
grep -F '"verdict":"match"' diff.json
clsim exec -- clinfo --list | grep clsim

cmake -S "$examples/kernel-tests" -B example -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build example
ctest --test-dir example --output-on-failure --no-tests=error

"""Runs BUILD-COUNT successful builds, then one that fails: probe_feature.py BUILD-COUNT"""
import contextlib
import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
for index in range(int(sys.argv[1])):
    cl.Program(context, f"kernel void k{index}(void) {{}}").build(cache_dir=False)
with contextlib.suppress(cl.RuntimeError):
    cl.Program(context, "kernel void probe(void) { missing_function(); }").build(cache_dir=False)

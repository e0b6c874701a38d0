"""Builds the vendor-specific statement in argv[1], and falls back to a portable kernel if that fails."""

import sys

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
try:
    program = cl.Program(context, "kernel void k(global uint* o) { " + sys.argv[1] + "; }").build()
except cl.RuntimeError:
    program = cl.Program(context, "kernel void k(global uint* o) { *o = 1; }").build()
result = np.zeros(1, np.uint32)
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)
program.k(queue, (1,), None, buffer)
cl.enqueue_copy(queue, result, buffer)
print(result[0])

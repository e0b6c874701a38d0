"""Builds and launches the named kernels, in that order."""

import sys

import numpy as np
import pyopencl as cl

RACE = "kernel void {}(global int *p) {{\n  p[0] = get_global_id(0);\n}}"
FLAGS = """kernel void flags(global {0} *p) {{
  int i = get_local_id(0);
  p[i] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) p[8] = p[7];
}}"""
SOURCES = {
    "known": RACE.format("known"),
    "known:moved": "// ten lines\n" * 10 + RACE.format("known"),
    "fresh": RACE.format("fresh"),
    "clean": "kernel void clean(global int *p) { p[get_global_id(0)] = 1; }",
    "flags:int": FLAGS.format("int"),
    "flags:float": "\n\n" + FLAGS.format("float"),
}

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
for name in sys.argv[1:]:
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(9, np.int32))
    kernel = getattr(cl.Program(context, SOURCES[name]).build(), name.partition(":")[0])
    kernel(queue, (8,), (8,), buffer)
    queue.finish()

"""Builds fill.cl, or its cached binary, and prints its result: cache_binary.py [BUILD-OPTION...]"""
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
binary_path = Path("fill.bin")
if binary_path.exists():
    program = cl.Program(context, context.devices, [binary_path.read_bytes()]).build(sys.argv[1:])
else:
    program = cl.Program(context, Path("kernels/fill.cl").read_text()).build(sys.argv[1:], cache_dir=False)
    binary_path.write_bytes(program.binaries[0])
result = np.zeros(1, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)
program.fill(queue, (1,), None, buffer)
cl.enqueue_copy(queue, result, buffer)
print(result[0])

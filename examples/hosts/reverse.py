"""Launches reverse.cl many times, on much data, as a library's test suite would."""

from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
reverse = cl.Program(context, Path(__file__).with_suffix(".cl").read_text()).build().reverse
for size in range(4096, 40000, 4096):
    data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(size, dtype=np.int32))
    reverse(queue, (size,), (64,), data, cl.LocalMemory(4 * 64))
queue.finish()

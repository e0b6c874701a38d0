"""A host with a failed build, an invalid call, a missing wait and a race in a kernel."""
import numpy as np
import pyopencl as cl

context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
program = cl.Program(context, open("module.cl").read()).build()
try:
    cl.Program(context, "kernel void probe(void) { missing_function(); }").build()
except cl.RuntimeError:
    pass
data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(4, dtype=np.int32))
try:
    program.reverse(queue, (4,), (3,), data)
except cl.LogicError:
    pass
program.reverse(queue, (4,), (4,), data)
source = np.zeros(4, np.int32)
event = cl.enqueue_copy(queue, data, source, is_blocking=False)
source[0] = 1
event.wait()

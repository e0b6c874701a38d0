"""Prints its process id, then blocks forever: in a kernel or, with the argument "wait", on a user event."""

import os
import signal
import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void count(global ulong* n) {\n    for (*n = 1; *n != 0; ++*n) {}\n}"
count = cl.Program(context, source).build().count
signal.signal(signal.SIGINT, signal.SIG_DFL)
print(os.getpid(), flush=True)
if "wait" in sys.argv:
    cl.UserEvent(context).wait()
count(queue, (1,), None, cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)).wait()

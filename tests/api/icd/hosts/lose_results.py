"""Launches a racy kernel in a way that could lose its finding: lose_results.py MODE"""
import os
import resource
import signal
import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void racy(global int *out) { out[0] = get_global_id(0); }
kernel void endless(global int *out) { for (uint i = 0; i != 1; i += 2) out[0] += i; }
kernel void diffuse(global float *t) { int i = get_global_id(0); t[i] = (t[max(i - 1, 0)] + t[i]) / 2; }
kernel void heat(global float *t) { t[8] += 32; }
"""


def prepare_launch():
    context = cl.create_some_context(interactive=False)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(16, np.int32))
    return cl.CommandQueue(context), cl.Program(context, SOURCE).build(cache_dir=False), buffer


def start_worker():
    """Returns the id of a child that has loaded the driver, and then waits for a signal."""
    ready_read, ready_write = os.pipe()
    if worker_id := os.fork():
        os.read(ready_read, 1)
        return worker_id
    prepare_launch()
    os.write(ready_write, b"1")
    signal.pause()


mode = sys.argv[1]
if mode in ("killed-worker", "detached-worker"):
    worker_id = start_worker()
    print(worker_id)
    if mode == "killed-worker":
        os.kill(worker_id, signal.SIGKILL)
        os.waitpid(worker_id, 0)
    sys.exit()

queue, program, buffer = prepare_launch()
if mode == "later-effect":
    for _ in range(8):
        program.diffuse(queue, (16,), (4,), buffer)
        program.heat(queue, (1,), (1,), buffer)
elif mode == "killed-in-launch":
    kernel = program.endless
    signal.setitimer(signal.ITIMER_VIRTUAL, 1)  # One second of CPU time, which only the launch can use.
    kernel(queue, (1,), None, buffer)
else:
    kernel = program.racy
    if mode == "no-descriptors":
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    elif mode == "deleted-journal":
        os.unlink(os.environ["CLSIM_JOURNAL"])
    elif mode == "full-disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    kernel(queue, (8,), None, buffer)
queue.finish()

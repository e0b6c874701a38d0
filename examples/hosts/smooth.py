#!/usr/bin/env python3
"""Smooths a spike five times over. It is an ordinary PyOpenCL program, and knows nothing of clsim.

    clsim exec -- python3 smooth.py
    clsim exec -- python3 smooth.py --in-place      (a bug: one buffer is both input and output)
"""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """\
__kernel void smooth(__global const float* in, __global float* out) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    float left = in[max(i - 1, 0)];
    out[i] = (left + in[min(i + 1, last)]) / 2;
}
"""


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    smooth = cl.Program(context, SOURCE).build().smooth

    signal = np.zeros(16, np.float32)
    signal[8] = 32
    source = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=signal)
    target = cl.Buffer(context, cl.mem_flags.READ_WRITE, signal.nbytes)
    if "--in-place" in sys.argv:
        target = source
    for _ in range(5):
        smooth(queue, signal.shape, (4,), source, target)
        source, target = target, source
    cl.enqueue_copy(queue, signal, source)
    print(*(f"{value:g}" for value in signal))


if __name__ == "__main__":
    main()

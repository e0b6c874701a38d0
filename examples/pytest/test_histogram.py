"""Two ordinary PyOpenCL tests. Both get the right counts when work-items take turns, but one has a race.

    pytest --clsim examples/pytest
"""

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """\
__kernel void count_atomically(__global const int *values, __global int *bins) {
    atomic_inc(&bins[values[get_global_id(0)]]);
}
__kernel void count_plainly(__global const int *values, __global int *bins) {
    bins[values[get_global_id(0)]] += 1;
}
"""


def histogram(kernel_name: str, values: list[int]) -> list[int]:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(), kernel_name)
    on_device = cl.array.to_device(queue, np.array(values, np.int32))
    bins = cl.array.zeros(queue, max(values) + 1, np.int32)
    kernel(queue, on_device.shape, None, on_device.data, bins.data)
    return bins.get().tolist()


def test_atomically() -> None:
    assert histogram("count_atomically", [0, 1, 1, 2]) == [1, 2, 1]


def test_plainly() -> None:
    assert histogram("count_plainly", [0, 1, 1, 2]) == [1, 2, 1]

"""Checks the kernels that PyOpenCL generates against NumPy."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl.algorithm import RadixSort
from pyopencl.clrandom import PhiloxGenerator
from pyopencl.scan import InclusiveScanKernel

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)

keys = PhiloxGenerator(context, seed=1).uniform(queue, 3000, np.int32, a=0, b=256)
expected = keys.get()
assert len(set(expected)) > 250
assert ((2 * keys + 1).get() == 2 * expected + 1).all()
assert cla.sum(keys).get() == expected.sum()
assert (InclusiveScanKernel(context, np.int32, "a + b", "0")(keys.copy()).get() == expected.cumsum()).all()
(sorted_keys,), _ = RadixSort(context, "int* keys", "keys[i]", ["keys"])(keys, key_bits=8)
assert (sorted_keys.get() == np.sort(expected)).all()
print("all agree")

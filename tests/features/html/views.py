"""Two racy launches on layouts that only a host can create: a sub-buffer, and an image with padded rows."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void sub(global int *whole, global int *part) { whole[0] = part[1 - get_global_id(0)]; }
kernel void pitch(global int *out, read_only image2d_t rows) {
  out[0] = read_imagei(rows, (int2)(1, get_global_id(0))).x;
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
numbers = np.arange(64, dtype=np.int32)
whole = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
pixel = cl.ImageFormat(cl.channel_order.R, cl.channel_type.SIGNED_INT32)
rows = cl.Image(context, cl.mem_flags.USE_HOST_PTR, pixel, shape=(2, 2), pitches=(64,), hostbuf=numbers)
program.sub(queue, (2,), (2,), whole, whole.get_sub_region(128, 8))
program.pitch(queue, (2,), (2,), whole, rows)
queue.finish()

"""A host program that runs the launch of generateLaunch(): launch_seeded.py FILE --global X --local Y"""
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

source_path, _, global_size, _, local_size = sys.argv[1:]
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
flags = cl.mem_flags


def copy_array(array, access=flags.READ_WRITE):
    return cl.Buffer(context, access | flags.COPY_HOST_PTR, hostbuf=array)


def allocate_words(word_count):
    return cl.Buffer(context, flags.READ_WRITE, 4 * word_count)


def create_image(access, channel_type, dtype):
    image_format = cl.ImageFormat(cl.channel_order.RGBA, channel_type)
    pixels = np.ones((16, 32, 4), dtype)
    return cl.Image(context, access | flags.COPY_HOST_PTR, image_format, (32, 16), hostbuf=pixels)


def parse_size(text):
    return tuple(map(int, text.split(",")))


program = cl.Program(context, Path(source_path).read_text()).build("-cl-std=CL2.0", cache_dir=False)
arguments = [
    allocate_words(512),
    copy_array(np.arange(512, dtype=np.uint32)),
    allocate_words(1100),
    copy_array(np.zeros(8, np.uint32)),
    copy_array(np.arange(576, dtype=np.uint32), flags.READ_ONLY),
    copy_array(np.zeros(2 * 512, np.uint32)),
    allocate_words(140 * 1024),
    create_image(flags.READ_ONLY, cl.channel_type.UNSIGNED_INT8, np.uint8),
    create_image(flags.WRITE_ONLY, cl.channel_type.UNSIGNED_INT16, np.uint16),
]
program.k(queue, parse_size(global_size), parse_size(local_size), *arguments)
queue.finish()

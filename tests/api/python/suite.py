"""A PyOpenCL suite that test_plugin.py runs. Unless a test raises, only a clsim finding can fail it."""

import os
import subprocess
import sys
import unittest

import numpy as np
import pyopencl as cl
import pytest

SOURCE = """
kernel void clean(global int* p) { p[get_global_id(0)] = 1; }
kernel void racy(global int* p) { p[0] += 1; }
kernel void overrun(global int* p) { p[get_global_id(0) + 1] = 1; }
kernel void divides(global int* p) { p[get_global_id(0)] = 1 / p[get_global_id(0)]; }
"""
QUEUE = cl.CommandQueue(cl.create_some_context(interactive=False))
PROGRAM = cl.Program(QUEUE.context, SOURCE).build()


def launch_kernel(name):
    buffer = cl.Buffer(QUEUE.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(4, np.int32))
    cl.Kernel(PROGRAM, name)(QUEUE, (4,), (4,), buffer).wait()


def build_unsupported():
    with pytest.raises(cl.Error):
        source = "kernel void k(read_only pipe int p) {}"
        cl.Program(QUEUE.context, source).build("-cl-std=CL3.0")


if kernel := os.environ.get("LAUNCH_ON_IMPORT"):
    launch_kernel(kernel)


@pytest.fixture
def racy_teardown():
    yield
    launch_kernel("racy")


def test_racy():
    launch_kernel("racy")


def test_clean():
    launch_kernel("clean")


def test_racy_again():
    launch_kernel("racy")


def test_warning():
    launch_kernel("divides")


def test_raises_exception():
    launch_kernel("overrun")
    raise ValueError("raised by the test")


def test_teardown(racy_teardown):
    launch_kernel("clean")


def test_skips_after_race():
    launch_kernel("racy")
    pytest.skip()


@pytest.mark.xfail(strict=True)
def test_expected_failure():
    launch_kernel("racy")


@pytest.mark.xfail(raises=ValueError)
def test_expects_another_exception():
    launch_kernel("racy")
    raise ValueError


def test_unsupported():
    build_unsupported()


def test_skips_unsupported():
    build_unsupported()
    pytest.skip()


def test_invalid_api_call():
    with pytest.raises(cl.LogicError):
        cl.Buffer(QUEUE.context, cl.mem_flags.READ_ONLY | cl.mem_flags.WRITE_ONLY, 4)


def test_child():
    subprocess.run([sys.executable, __file__], env={**os.environ, "LAUNCH_ON_IMPORT": "overrun"}, check=True)


def test_device():
    multiple = cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE
    print("warp", PROGRAM.clean.get_work_group_info(multiple, QUEUE.device))


class UnittestCase(unittest.TestCase):
    def test_unittest(self):
        launch_kernel("racy")

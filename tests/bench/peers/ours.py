"""qnet and GStreamer elements as contenders, called through their C interfaces."""

import ctypes as c
import time

import numpy as np
from timing import timed

BUILD = None  # compare.py sets it


class Frame(c.Structure):
    _fields_ = [
        ("format", c.c_int),
        ("width", c.c_int),
        ("height", c.c_int),
        ("planes", c.c_void_p * 3),
        ("strides", c.c_int * 3),
        ("left_zero", c.c_int * 16),
    ]


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int), ("dims", c.c_int * 6)]


class Step(c.Structure):
    _fields_ = [
        ("names", c.c_char_p * 2),
        ("integer", c.c_int),
        ("shape", Shape),
        ("multiply_adds", c.c_uint64),
    ]


class Library:
    """A C library whose functions take strings and return pointers unless told otherwise."""

    def __init__(self, path):
        self.handle = c.CDLL(path)

    def __getattr__(self, name):
        function = getattr(self.handle, name)

        def call(*arguments, returns=c.c_void_p):
            function.restype = returns
            result = function(
                *(a.encode() if isinstance(a, str) else a for a in arguments)
            )
            return c.c_void_p(result) if returns is c.c_void_p else result

        return call


def libqnet():
    return Library(f"{BUILD}/engine/libqnet.so")


def checked(pointer, what):
    if not pointer:
        raise OSError(f"cannot make {what}")
    return pointer


def cpu_name():
    return libqnet().qnet_cpu_name(returns=c.c_char_p).decode()


def loads(name):
    return bool(libqnet().qnet_model_load(name, None))


def network(name, pixels, threads):
    """The forward pass on RGB pixels that are already in place."""
    qnet = libqnet()
    model = checked(qnet.qnet_model_load(str(name), None), name)
    frame = Frame(width=pixels.shape[1], height=pixels.shape[0])
    frame.planes[0], frame.strides[0] = pixels.ctypes.data, pixels.strides[0]
    runner = checked(
        qnet.qnet_runner_new_for_frame(model, c.byref(frame), 0, threads, None), name
    )
    run = qnet.handle.qnet_runner_run
    return timed(lambda: run(runner, None))


def convolution(shape, quantised, threads):
    """One convolution, timed without the conversions from and to float around it."""
    qnet = libqnet()
    sizes = (
        *shape.input,
        shape.outputs,
        shape.kernel,
        shape.stride,
        shape.pad,
        1,
        quantised,
    )
    sizes = (c.c_int * len(sizes))(*sizes)

    def run_once(in_float):
        model = checked(qnet.qnet_model_new_convolution(sizes, in_float, None), shape)
        runner = checked(qnet.qnet_runner_new(model, None, threads, None), shape)
        values = qnet.qnet_runner_get_input(
            runner, 0, None, returns=c.POINTER(c.c_float)
        )
        np.ctypeslib.as_array(values, shape.input)[:] = shape.values()
        qnet.qnet_runner_run(runner, None)
        values = qnet.qnet_runner_get_output(
            runner, 0, None, returns=c.POINTER(c.c_float)
        )
        return runner, np.ctypeslib.as_array(values, shape.output)

    runner, result = run_once(False)
    steps = [
        qnet.qnet_runner_get_step(
            runner, i, returns=c.POINTER(Step)
        ).contents.multiply_adds
        for i in range(qnet.qnet_runner_get_n_steps(runner, returns=c.c_uint))
    ]
    step_ms = (c.c_double * len(steps))()

    def run():
        qnet.qnet_runner_profile(runner, step_ms, None)
        return step_ms[steps.index(max(steps))]

    run.facts = {"error": shape.error(result, run_once(True)[1])}
    return run


class Harness:
    """Pushes copies of one frame through a GStreamer pipeline, on the calling thread.

    It counts as a live source, so qnetdetect needs overload=wait to see every frame.
    """

    def __init__(self, description, caps, frame):
        self.gst = gst = Library("libgstcheck-1.0.so.0")
        gst.gst_init(None, None)
        self.harness = checked(gst.gst_harness_new_parse(description), description)
        gst.gst_harness_set_src_caps_str(
            self.harness, f"video/x-raw,framerate=30/1,{caps}"
        )
        self.frame = gst.gst_buffer_new_memdup(frame, c.c_size_t(len(frame)))
        self.n_frames, self.network_ms = 0, 0.0

    def copy_frame(self):
        return self.gst.gst_buffer_copy_deep(self.frame)

    def push(self, buffer=None):
        """The milliseconds that one frame takes."""
        buffer = buffer or self.copy_frame()
        start = time.perf_counter()
        flow = self.gst.gst_harness_push(self.harness, buffer, returns=c.c_int)
        elapsed = time.perf_counter() - start
        if flow != 0:
            raise OSError(f"the pipeline refused a frame: flow {flow}")
        self.gst.gst_mini_object_unref(self.gst.gst_harness_pull(self.harness))
        self.n_frames += 1
        return elapsed * 1e3

    def push_less_network(self):
        """The same, less qnetdetect's forward pass."""
        elapsed, before = self.push(), self.network_ms
        stats, mean = c.c_void_p(), c.c_double()
        self.gst.gst_harness_get(
            self.harness, "qnetdetect", "stats", c.byref(stats), None
        )
        self.gst.gst_structure_get_double(stats, "network-ms", c.byref(mean))
        self.gst.gst_structure_free(stats)
        self.network_ms = mean.value * self.n_frames
        return elapsed - (self.network_ms - before)

    def count_faces(self):
        gst = self.gst
        buffer = gst.gst_harness_push_and_pull(self.harness, self.copy_frame())
        self.n_frames += 1
        api = Library(
            "libgstvideo-1.0.so.0"
        ).gst_video_region_of_interest_meta_api_get_type()
        return gst.gst_buffer_get_n_meta(buffer, api, returns=c.c_uint)


def element(description, caps, frame, less_network=False):
    harness = Harness(description, caps, frame)

    def run():
        return harness.push_less_network() if less_network else harness.push()

    run.facts = {"faces": harness.count_faces()}
    return run

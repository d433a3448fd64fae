"""The peers as contenders. Each is imported only in its own process."""

import ctypes as c
import os

import numpy as np
import ours
from timing import timed


def planar(pixels):
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def openvino(path, pixels, threads, precision):
    import openvino as ov

    core = ov.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
    }
    # Fed bytes in their own order, like qnet, which spares it a conversion in the int8 models.
    feeding = ov.preprocess.PrePostProcessor(core.read_model(path))
    feeding.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    feeding.input().model().set_layout(ov.Layout("NCHW"))
    request = core.compile_model(
        feeding.build(), "CPU", settings
    ).create_infer_request()
    request.infer([pixels[None]])
    return timed(lambda: request.infer(share_outputs=True))


def ort_session(model, feed, threads):
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, feed)
    for output in session.get_outputs():
        binding.bind_output(output.name)

    def run(keep_alive=feed):
        session.run_with_iobinding(binding)

    return run, binding


def onnxruntime(path, pixels, threads):
    return timed(ort_session(str(path), planar(pixels), threads)[0])


def ncnn(stem, pixels, threads, bfloat16=False):
    import ncnn as library

    net = library.Net()
    net.opt.num_threads, net.opt.use_bf16_storage = threads, bfloat16
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise OSError(f"ncnn cannot load {stem}")
    values = planar(pixels)[0]
    feed, name, outputs = (
        library.Mat(values).clone(),
        net.input_names()[0],
        net.output_names(),
    )

    def run():
        extractor = net.create_extractor()
        extractor.input(name, feed)
        if any(extractor.extract(output)[0] for output in outputs):
            raise OSError(f"ncnn cannot run {stem}")

    return timed(run)


def litert(path, pixels, threads):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    port = interpreter.get_input_details()[0]
    values = pixels / 255 if port["dtype"] == np.float32 else pixels
    interpreter.set_tensor(port["index"], values[None].astype(port["dtype"]))
    return timed(interpreter.invoke)


def face_detector_yn(path, pixels, threads):
    import cv2

    cv2.setNumThreads(threads)
    bgr = np.ascontiguousarray(pixels[..., ::-1])
    detector = cv2.FaceDetectorYN.create(str(path), "", bgr.shape[1::-1], 0.6, 0.3)
    faces = detector.detect(bgr)[1]
    return timed(lambda: detector.detect(bgr), faces=0 if faces is None else len(faces))


def onednn_convolution(shape, threads):
    os.environ["OMP_NUM_THREADS"] = str(threads)
    library = ours.Library(f"{ours.BUILD}/tests/bench/peers/libonednn-peer.so")
    layer = shape.quantise()
    result = np.zeros((*shape.output[1:], shape.outputs), np.int8)
    sizes = (c.c_int * 7)(
        *shape.input, shape.outputs, shape.kernel, shape.stride, shape.pad
    )
    arrays = (layer.levels, layer.weights, layer.bias, layer.multipliers, result)
    peer = library.peer_new(sizes, *(c.c_void_p(array.ctypes.data) for array in arrays))
    run = library.handle.peer_run
    return timed(lambda keep_alive=arrays: run(peer), **layer.judge(result))


def ort_convolution(shape, threads, unsigned_weights):
    import graphs

    layer = shape.quantise()
    model = graphs.one_convolution(shape, layer, unsigned_weights).SerializeToString()
    run, binding = ort_session(model, layer.levels[None], threads)
    run()
    return timed(
        run, **layer.judge(binding.copy_outputs_to_cpu()[0][0].astype(int) - 128)
    )


def facedetect(caps, frame, threads):
    os.environ["OPENCV_FOR_THREADS_NUM"] = str(threads)
    return ours.element("facedetect", caps, frame)

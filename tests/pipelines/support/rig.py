"""Stand-ins for a screen, a camera and a network camera."""

import contextlib
import os
import shutil
import subprocess
import threading
import unittest
from pathlib import Path

from media import need

# Keeps the tests away from the machine's own cameras and screens.
HIDDEN = ("v4l2deviceprovider", "pipewiredeviceprovider", "libcameraprovider", "uvch264deviceprovider",
          "kmssink", "dfbvideosink", "waylandsink", "glimagesink", "vaapisink")  # fmt: skip
BARE_MACHINE = {
    "GST_PLUGIN_FEATURE_RANK": ",".join(f"{name}:0" for name in HIDDEN),
    "DISPLAY": "",
    "WAYLAND_DISPLAY": "",
}


def camera(modes, source):
    """The environment in which the only camera lists `modes` and is the pipeline `source`."""
    plugin = os.environ.get("MOCK_CAMERA_PLUGIN")
    if not plugin:
        raise unittest.SkipTest("MOCK_CAMERA_PLUGIN is not set")
    return BARE_MACHINE | {
        "GST_PLUGIN_PATH": f"{Path(plugin).parent}:{os.environ.get('GST_PLUGIN_PATH', '')}",
        "GST_REGISTRY": str(Path(plugin).with_name("registry.bin")),
        "MOCK_CAMERA_MODES": modes,
        "MOCK_CAMERA_SOURCE": source,
    }


@contextlib.contextmanager
def screen():
    """The environment for a virtual screen, which is mirrored in the file Xvfb_screen0."""
    need("ximagesink")
    if not shutil.which("Xvfb"):
        raise unittest.SkipTest("Xvfb is not installed")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "640x640x24",
        "-fbdir",
        ".",
        "-noreset",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield BARE_MACHINE | {"DISPLAY": f":{int(server.stdout.readline())}"}
        finally:
            server.terminate()


@contextlib.contextmanager
def rtsp_server(clip):
    """The URI of a loopback server that plays an H.264 clip in MP4 once to each client."""
    need("rtspsrc", "rtph264pay")
    try:
        import gi

        gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
        from gi.repository import GLib, Gst, GstRtsp, GstRtspServer
    except (ImportError, ValueError) as error:
        raise unittest.SkipTest(f"no RTSP server: {error}") from error

    Gst.init(None)
    factory = GstRtspServer.RTSPMediaFactory(protocols=GstRtsp.RTSPLowerTrans.TCP)
    factory.set_launch(
        f"( filesrc location={clip} ! qtdemux ! h264parse ! rtph264pay name=pay0 )"
    )
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
    server.get_mount_points().add_factory("/stream", factory)
    source = server.attach(None)
    loop = GLib.MainLoop()
    threading.Thread(target=loop.run, daemon=True).start()
    try:
        yield f"rtsp://127.0.0.1:{server.get_bound_port()}/stream"
    finally:
        GLib.source_remove(source)
        loop.quit()

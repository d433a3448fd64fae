"""An RTSP camera on loopback that shows the portrait, and that a test can unplug or freeze."""

import contextlib
import signal
import subprocess
import sys

from support import PORTRAIT

VIDEO = (
    f"filesrc location={PORTRAIT} ! jpegdec ! videoscale ! imagefreeze is-live=true ! videoconvert"
    " ! video/x-raw,format=I420,width=160,height=192,framerate=10/1,pixel-aspect-ratio=1/1"
    " ! jpegenc ! rtpjpegpay name=pay0"
)
PYTHON = "/usr/bin/python3"


class NetworkCamera(contextlib.AbstractContextManager):
    def __init__(self):
        self.port = 0
        self.plug_in()

    @property
    def uri(self):
        return f"rtsp://127.0.0.1:{self.port}/stream"

    def plug_in(self):
        self.server = subprocess.Popen([PYTHON, __file__, str(self.port)], stdout=subprocess.PIPE)
        self.port = int(self.server.stdout.readline())

    def unplug(self):
        with self.server:
            self.server.kill()

    @contextlib.contextmanager
    def frozen(self):
        """It keeps its connections open and sends nothing, as when a cable is pulled."""
        self.server.send_signal(signal.SIGSTOP)
        yield
        self.server.send_signal(signal.SIGCONT)

    def __exit__(self, *exception):
        self.unplug()


def serve(port):
    import gi

    gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
    from gi.repository import GLib, Gst, GstRtsp, GstRtspServer

    Gst.init(None)
    factory = GstRtspServer.RTSPMediaFactory(protocols=GstRtsp.RTSPLowerTrans.TCP)
    factory.set_launch(f"( {VIDEO} )")
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    server.get_mount_points().add_factory("/stream", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    serve(sys.argv[1])

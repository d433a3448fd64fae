"""An RTSP camera on loopback that announces sound, and never sends any."""

import contextlib
import re
import socketserver
import struct
import threading
from pathlib import Path

from media import RATE

DESCRIPTION = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
    "m=audio 0 RTP/AVP 8\r\na=rtpmap:8 PCMA/8000\r\na=control:sound\r\n"
)


def interleave(channel, packet):
    return struct.pack(">cBH", b"$", channel, len(packet)) + packet


def packets(stream):
    """One RTP packet for each unit of a bare H.264 stream with a slice a frame, and a goodbye."""
    frame = 0
    for number, unit in enumerate(re.split(rb"\x00?\x00\x00\x01", stream)[1:]):
        is_slice = unit[0] & 31 <= 5
        header = struct.pack(">BBHII", 0x80, 96 | is_slice << 7, number, frame * 90000 // RATE, 1)
        yield interleave(0, header + unit)
        frame += is_slice
    yield interleave(1, struct.pack(">BBHIBBHI", 0x80, 201, 1, 1, 0x81, 203, 1, 1))


@contextlib.contextmanager
def half_mute_camera(path):
    """The URI at which it plays that stream. The connection stays open afterwards."""

    class Handler(socketserver.StreamRequestHandler):
        def answer(self, request):
            body = DESCRIPTION if request.startswith("DESCRIBE") else ""
            echoed = "".join(re.findall(r"^(?:CSeq|Transport):.*\n", request, re.MULTILINE))
            head = f"RTSP/1.0 200 OK\r\n{echoed}Session: 1\r\nContent-Length: {len(body)}\r\n"
            self.wfile.write(f"{head}Content-Type: application/sdp\r\n\r\n{body}".encode())
            if request.startswith("PLAY"):
                self.wfile.write(b"".join(packets(Path(path).read_bytes())))

        def handle(self):
            request = ""
            with contextlib.suppress(ConnectionError):
                for line in self.rfile:
                    request += line.decode("latin-1")
                    if line == b"\r\n":
                        self.answer(request)
                        request = ""

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"rtsp://127.0.0.1:{server.server_address[1]}/stream"
        finally:
            server.shutdown()

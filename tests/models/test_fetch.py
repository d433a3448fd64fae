"""Getting weights: models/fetch, `qnet models get` and the build, against a server on loopback."""

import hashlib
import http.server
import os
import re
import shutil
import subprocess
import threading
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from support import PATIENCE, CommandTest

MODELS = Path(__file__).resolve().parents[2] / "models"
WEIGHTS = b"these are the weights"


def sha256(contents):
    return hashlib.sha256(contents).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "busy":
            self.send_error(503)
            return
        if body is None:
            self.send_error(403)
            return
        self.send_response(200)
        self.send_header(
            "Content-Length", str(len(body) + (100 if fault == "cut" else 0))
        )
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class FetchTest(CommandTest):
    """A server of its own, an empty cache, and a curl and a pip that can reach nothing else."""

    def setUp(self):
        super().setUp()
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        self.server.files, self.server.requests, self.server.faults = {}, [], []
        threading.Thread(
            target=self.server.serve_forever, args=(0.02,), daemon=True
        ).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.address = f"http://127.0.0.1:{self.server.server_port}"

        # Every real source is https.
        Path(".curlrc").write_text('proto = "=http"\nnoproxy = "*"\n')
        Path("wheels").mkdir()
        self.cache = Path("my cache/qnet/models").resolve()
        environment = {
            "CURL_HOME": os.getcwd(),
            "HF_ENDPOINT": self.address + "/mirror/",
            "PIP_FIND_LINKS": os.path.abspath("wheels"),
            "PIP_NO_INDEX": "1",
            "QNET_MODEL_DIR": "",
            "XDG_CACHE_HOME": os.path.abspath("my cache"),
        }
        patch = mock.patch.dict(os.environ, environment)
        patch.start()
        self.addCleanup(patch.stop)

    def run_program(self, *command, status=0):
        result = subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def write_wheel(self, name, version, member, contents=WEIGHTS):
        with zipfile.ZipFile(f"wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
            about = f"{name}-{version}.dist-info/"
            wheel.writestr(
                about + "METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            )
            wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\n")
            wheel.writestr(member, contents)


class Script(FetchTest):
    def fetch(self, extra="", status=0):
        card = (
            "\ufeff[card]\nversion=1\nmaker=the maker\n"
            f"[weights]\n\tfile = a b.onnx \nsha256={sha256(WEIGHTS).upper()}\n"
            f"urls=https://huggingface.co/them/it; {self.address}/second\n{extra}"
        )
        Path("my.qnet").write_bytes(card.replace("\n", "\r\n").encode())
        return self.run_program(MODELS / "fetch", "my.qnet", status=status)

    def assert_cached(self, result):
        self.assertEqual(result.stdout, f"{self.cache}/a b.onnx\n")
        self.assertEqual(os.listdir(self.cache), ["a b.onnx"])
        self.assertEqual((self.cache / "a b.onnx").read_bytes(), WEIGHTS)

    def test_downloads_once_from_the_endpoint(self):
        self.server.files["/mirror/them/it"] = WEIGHTS
        self.assert_cached(self.fetch())
        self.assert_cached(self.fetch())
        self.assertEqual(self.server.requests, ["/mirror/them/it"])

    def test_goes_on_after_a_wrong_file(self):
        self.server.files = {"/mirror/them/it": b"<html>Sign in", "/second": WEIGHTS}
        result = self.fetch()
        self.assertIn("SHA-256 is wrong", result.stderr)
        self.assert_cached(result)

    def test_tries_again_unless_refused(self):
        self.server.files["/second"] = WEIGHTS
        self.server.faults = [None, "busy", "cut"]
        self.assert_cached(self.fetch())
        self.assertEqual(self.server.requests, ["/mirror/them/it", *["/second"] * 3])

    def test_every_address_is_pinned(self):
        for card in MODELS.glob("*.qnet"):
            for urls in re.findall(r"(?m)^urls=(.*)", card.read_text()):
                for url in urls.split(";"):
                    self.assertRegex(url, r"/(raw|resolve)/[0-9a-f]{40}/|generation=\d")

    def test_mends_the_cache(self):
        self.cache.mkdir(parents=True)
        (self.cache / "a b.onnx").write_bytes(WEIGHTS[:5])
        self.server.files["/second"] = WEIGHTS
        self.assert_cached(self.fetch())

    def test_keeps_nothing_of_a_broken_download(self):
        self.server.files["/second"], self.server.faults = WEIGHTS, [None, *["cut"] * 3]
        result = self.fetch(status=1)
        self.assertEqual(os.listdir(self.cache), [])
        self.assertIn("Could not get a b.onnx", result.stderr)
        self.assertIn(f"from the maker, and put it in {self.cache}", result.stderr)

    def test_model_dir_comes_first(self):
        Path("mine/deep/er").mkdir(parents=True)
        Path("mine/a b.onnx").write_bytes(b"another model")
        Path("mine/deep/er/a b.onnx").write_bytes(WEIGHTS)
        os.environ["QNET_MODEL_DIR"] = "mine"
        self.assertEqual(self.fetch().stdout, "mine/deep/er/a b.onnx\n")
        self.assertEqual(self.server.requests, [])

    def test_side_file(self):
        self.server.files = {"/second": WEIGHTS, "/side": b"more"}
        self.fetch(
            f"[side-file]\nfile=a.bin\nsha256={sha256(b'more')}\nurls={self.address}/side"
        )
        self.assertEqual(sorted(os.listdir(self.cache)), ["a b.onnx", "a.bin"])


class Command(FetchTest):
    def test_get_says_what_to_put_where(self):
        result = self.qnet("models", "get", "yunet-int8", status=1)
        name = "face_detection_yunet_2023mar_int8.onnx"
        self.assertIn(f"Could not get {name}", result.stderr)
        self.assertIn(
            "https://huggingface.co/opencv/face_detection_yunet,", result.stderr
        )
        self.assertRegex(self.server.requests[0], f"/resolve/[0-9a-f]{{40}}/{name}$")

    def test_get_then_use(self):
        name = "face_detection_yunet_2023mar_int8.onnx"
        self.server.files[
            f"/mirror/opencv/face_detection_yunet/resolve/main/{name}"
        ] = self.data(f"models/yunet/{name}").read_bytes()
        self.assertRegex(self.qnet("models").stdout, r"yunet-int8 +missing")
        self.assertEqual(
            self.qnet("models", "get", "yunet-int8").stdout, f"{self.cache}/{name}\n"
        )
        self.assertRegex(self.qnet("models").stdout, r"yunet-int8 +here")
        self.qnet("inspect", "yunet-int8")

    def test_unknown_name(self):
        self.assertIn(
            "no model has this name", self.qnet("models", "get", "x", status=1).stderr
        )


def compile_yunet_library():
    """A library with the arrays of the one in YuNet's wheel, and any values in them."""
    stages = [(16, 16), (16, 32), (32, 32), (32, 64), *[(64, 64)] * 6]
    units = {"backbone__model0_dp": (16, 16)}
    for i, channels in enumerate(stages):
        units[f"backbone__model{i // 2 + 1}_dp{i % 2 + 1}"] = channels
    for i in range(3):
        units[f"neck__lateral_convs__{i}"] = 64, 64
        for role, width in ("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10):
            units[f"bbox_head__multi_level_{role}__{i}"] = 64, width
    layers = {"backbone__model0_pw": (32, 16)}
    for name, (inputs, outputs) in units.items():
        layers |= {name + "_pw": (inputs, outputs), name + "_dw": (9, outputs)}
    Path("yunet.c").write_text(
        "".join(
            f"float {name}_weight[{taps * outputs}] = {{1}}, {name}_bias[{outputs}] = {{1}};"
            for name, (taps, outputs) in layers.items()
        )
    )
    subprocess.run(["cc", "-shared", "-o", "yunet.so", "yunet.c"], check=True)
    return Path("yunet.so").read_bytes()


class Build(FetchTest):
    """The real models/meson.build in a project of its own, with cards for made-up weights."""

    YUNET = "/mirror/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx"

    def setUp(self):
        super().setUp()
        shutil.copytree(MODELS, "source/models")
        shutil.copy(MODELS.parent / "meson_options.txt", "source")
        Path("source/meson.build").write_text(
            "project('test', 'c')\nsubdir('models')\n"
        )
        for name in "yunet", "yunet-n", "face-mesh":
            self.accept(f"{name}.qnet", WEIGHTS)

    def accept(self, name, contents):
        card = Path("source/models", name)
        card.write_text(
            card.read_text().replace("sha256=", f"sha256={sha256(contents)};")
        )

    def setup(self, *options, status=0):
        return self.run_program(
            "meson", "setup", "build", "source", *options, status=status
        ).stdout

    def test_takes_the_best_that_can_be_had(self):
        self.server.files[self.YUNET] = WEIGHTS
        output = self.setup()
        self.assertRegex(output, r"default model *: yunet\n *default refiner *: none")
        self.assertIn("Could not get yunet_n_dynamic.onnx", output)
        self.assertIn("There is no default refiner", output)

        (self.cache / "yunet_n_dynamic.onnx").write_bytes(WEIGHTS)
        member = "mediapipe/modules/face_landmark/face_landmark.tflite"
        self.write_wheel("mediapipe", "0.10.14", member)
        output = self.setup("--reconfigure")
        self.assertRegex(output, r"built in *: face-mesh, yunet, yunet-n")
        self.assertRegex(output, r"default model *: yunet-n")
        self.assertNotIn("WARNING", output)

    def test_yunet_from_the_wheel(self):
        library = compile_yunet_library()
        self.write_wheel("yuface", "2023.5.1", "yuface/libfacedetection.so", library)
        self.assertIn("SHA-256 is wrong", self.setup(status=1))

        name = "face_detection_yunet_2023mar.onnx"
        self.run_program(
            MODELS / "yunet-from-wheel", "yunet.so", f"source/models/{name}"
        )
        self.accept("yunet-wheel.ini", library)
        self.accept("yunet.qnet", Path("source/models", name).read_bytes())
        self.assertRegex(self.setup(), r"built in *: yunet\n")

        # The card's ranges and head must fit the converted network.
        card = Path("source/models/yunet.qnet")
        card.write_text(re.sub(r"(?m)^sha256=.*", "", card.read_text()))
        self.assertIn("head    yunet", self.qnet("inspect", card).stdout)

    def test_yunet_n_can_be_insisted_on(self):
        self.server.files[self.YUNET] = WEIGHTS
        output = self.setup("-Dfallback_model=false", status=1)
        self.assertIn("yunet-n is missing", output)
        self.assertIn(f"put it in {self.cache}", output)


if __name__ == "__main__":
    unittest.main()

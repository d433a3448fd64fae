"""Getting weights: models/fetch, `qnet models get` and the build, against a server on loopback."""

import hashlib
import http.server
import os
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
        if body is None:
            self.send_error(403)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.shortfall))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class FetchTest(CommandTest):
    """A server of its own, an empty cache, and a curl and a pip that can reach nothing else."""

    def setUp(self):
        super().setUp()
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        self.server.files, self.server.requests, self.server.shortfall = {}, [], 0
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

    def write_wheel(self, name, version, member):
        with zipfile.ZipFile(f"wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
            about = f"{name}-{version}.dist-info/"
            wheel.writestr(
                about + "METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            )
            wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\n")
            wheel.writestr(member, WEIGHTS)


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

    def test_mends_the_cache(self):
        self.cache.mkdir(parents=True)
        (self.cache / "a b.onnx").write_bytes(WEIGHTS[:5])
        self.server.files["/second"] = WEIGHTS
        self.assert_cached(self.fetch())

    def test_keeps_nothing_of_a_broken_download(self):
        self.server.files["/second"], self.server.shortfall = WEIGHTS[:5], 100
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
        self.assertEqual(
            self.server.requests,
            [f"/mirror/opencv/face_detection_yunet/resolve/main/{name}"],
        )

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


@unittest.skipUnless(shutil.which("meson"), "needs Meson")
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
        for name in "yunet", "blazeface":
            card = Path(f"source/models/{name}.qnet")
            card.write_text(
                card.read_text().replace("sha256=", f"sha256={sha256(WEIGHTS)};")
            )

    def setup(self, *options, status=0):
        return self.run_program(
            "meson", "setup", "build", "source", *options, status=status
        ).stdout

    def test_falls_back_then_takes_yunet(self):
        if subprocess.run(
            ["python3", "-m", "pip"], capture_output=True, check=False
        ).returncode:
            self.skipTest("needs pip")
        member = "mediapipe/modules/face_detection/face_detection_short_range.tflite"
        self.write_wheel("mediapipe", "0.10.14", member)
        output = self.setup()
        self.assertIn("built-in model: blazeface", output)
        self.assertIn("Could not get face_detection_yunet_2023mar.onnx", output)

        self.server.files[self.YUNET] = WEIGHTS
        self.assertIn("built-in model: yunet", self.setup("--reconfigure"))
        self.assertEqual(Path("build/models/yunet.weights").read_bytes(), WEIGHTS)

    def test_fallback_can_be_forbidden(self):
        output = self.setup("-Dfallback_model=false", status=1)
        self.assertIn(f"put it in {self.cache}", output)
        self.assertNotIn("mediapipe", output)


if __name__ == "__main__":
    unittest.main()

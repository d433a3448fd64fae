"""What the review's server gives, and to whom."""

import glob
import http.client
import io
import json
import os
import resource
import shutil
import socket
import subprocess
import unittest
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from browser import review
from PIL import Image
from support import PATIENCE, PORTRAIT, CommandTest, listing, wait_until

PLAN = Path("plans/a.jpg.plan.json")
FRAME = "frame?file=0&frame=0&size=640&covers=0"


class ReviewServer(CommandTest):
    def setUp(self):
        super().setUp()
        Image.open(PORTRAIT).reduce(3).save("a.jpg")
        self.qnet("plan", "a.jpg", "-o", "plans")

    def serve(self, *arguments, **options):
        arguments = arguments or ["plans"]
        address = self.enterContext(review(*arguments, "-o", "out", **options))
        self.address = urlsplit(address)

    def ask(self, path, method="GET", body=None, **headers):
        """A path that does not start with a slash follows the token."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=PATIENCE)
        path = path if path.startswith("/") else self.address.path + path
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def listed(self):
        return json.loads(self.ask("plans").body)

    def put(self, plan, **headers):
        path = f"plan?file=0&revision={self.listed()[0]['revision']}"
        return self.ask(path, "PUT", json.dumps(plan), **headers)

    def write_copies(self, listed):
        form = "&".join(f"{i}={each['revision']}" for i, each in enumerate(listed))
        self.ask("copies?replace=0", "POST", form)
        wait_until(lambda: not json.loads(self.ask("copies").body)["running"])
        return json.loads(self.ask("copies").body)

    def pixels(self, path):
        response = self.ask(path)
        self.assertEqual(response.status, 200, response.body)
        return np.asarray(Image.open(io.BytesIO(response.body)).convert("L"), float)

    def test_it_listens_on_loopback_alone(self):
        self.serve()
        rows = [
            line.split()
            for table in Path("/proc/self/net").glob("tcp*")
            for line in table.read_text().splitlines()
        ]
        port = f":{self.address.port:04X}"
        listening = [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"]
        self.assertEqual(listening, [f"0100007F{port}"])

    def test_each_run_needs_its_own_token(self):
        self.serve()
        other = self.address.path
        self.serve()
        for path in "", "main.js", "plans", FRAME, "copies":
            self.assertEqual(self.ask(path).status, 200, path)
            for prefix in "/", other, self.address.path[:-2] + "/":
                self.assertEqual(self.ask(prefix + path).status, 403, prefix + path)
        self.assertEqual(self.ask("/copies?replace=1", "POST", "0=").status, 403)

    def test_other_sites_are_refused(self):
        self.serve()
        before, port = PLAN.read_text(), self.address.port
        emptied = json.loads(before) | {"tracks": []}
        for headers in (
            {"Host": f"example.invalid:{port}"},
            {"Host": f"127.0.0.1.example.invalid:{port}"},
            {"Origin": "http://example.invalid"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
        ):
            self.assertEqual(self.ask(FRAME, **headers).status, 403, headers)
            self.assertEqual(self.put(emptied, **headers).status, 403, headers)
        self.assertEqual(PLAN.read_text(), before)
        self.assertEqual(
            self.put(emptied, Origin=f"http://127.0.0.1:{port}").status, 200
        )

    def test_an_upload_without_the_token_is_not_kept(self):
        self.serve()
        (server,) = Path("/proc/thread-self/children").read_text().split()

        def count_peak_kilobytes():
            status = Path(f"/proc/{server}/status").read_text()
            return int(status.split("VmHWM:")[1].split()[0])

        # AddressSanitizer holds on to the first 256 MB that are freed.
        body = bytes(100 << 20)
        for _ in range(3):
            self.ask("/", "PUT", body)
        before = count_peak_kilobytes()
        # libsoup itself refuses this path, and calls no handler.
        self.assertEqual(self.ask("/..%2f", "PUT", body).status, 400)
        self.assertLess(count_peak_kilobytes() - before, 50 << 10)

    def test_it_serves_no_other_file(self):
        self.serve()
        here = Path.cwd()
        for path in (
            "a.jpg",
            str(PLAN),
            f"../../../../..{here}/a.jpg",
            f"%2e%2e%2f%2e%2e%2f{here}/a.jpg",
            "../../fetch",
            "frame?file=a.jpg&frame=0&size=640&covers=0",
            "frame?file=1&frame=0&size=640&covers=0",
            "frame?file=0&frame=1&size=640&covers=0",
            "face?file=0&frame=0&box=0,0,nan,9",
            "face",
        ):
            self.assertIn(self.ask(path).status, (400, 403, 404), path)

        shutil.copy("a.jpg", "b.jpg")
        moved = json.loads(PLAN.read_text()) | {"source": "../b.jpg"}
        self.assertIn(b"cannot change the plan's source", self.put(moved).body)

    def test_a_source_is_served_only_while_its_bytes_match(self):
        self.serve()
        self.assertEqual(self.ask(FRAME).getheader("Cache-Control"), "no-store")
        shutil.copy(PORTRAIT, "a.jpg")
        for path in FRAME, "face?file=0&frame=0&box=9,9,50,50":
            self.assertIn(b"other bytes", self.ask(path).body)
        os.remove("a.jpg")
        os.mkfifo("a.jpg")
        self.assertIn(b"not a regular file", self.ask(FRAME).body)

    def test_a_wrong_edit_changes_nothing(self):
        self.serve()
        before = PLAN.read_text()
        response = self.put(json.loads(before) | {"tracks": [{"id": 1, "hide": True}]})
        self.assertEqual(response.status, 422)
        self.assertIn(b"keyframes", response.body)
        self.assertEqual(PLAN.read_text(), before)

    def test_no_copy_follows_a_plan_that_the_page_has_not_seen(self):
        self.serve()
        seen = self.listed()[0]
        self.put(seen["plan"] | {"tracks": []})
        response = self.ask("copies?replace=0", "POST", f"0={seen['revision']}")
        self.assertEqual(response.status, 409)
        self.assertEqual(listing("out"), [])

    def test_frames_come_in_any_order_and_covers_leave_no_trace(self):
        source = "color=s=64x64:r=10:d=3,geq=20+7*N:128:128"
        command = f"ffmpeg -v error -f lavfi -i {source} -g 8 -pix_fmt yuv420p ramp.mp4"
        subprocess.run(command.split(), check=True)
        self.qnet("plan", "ramp.mp4", "-o", "plans")
        # As a person would write it, with no size or length.
        path = Path("plans/ramp.mp4.plan.json")
        keyframes = [{"frame": 20, "box": [0, 0, 64, 64]}]
        made = json.loads(path.read_text())
        plan = {key: made[key] for key in ("version", "source", "sha256")}
        plan["tracks"] = [{"id": 1, "hide": True, "keyframes": keyframes}]
        path.write_text(json.dumps(plan))

        self.serve(path, "--method", "fill")
        self.assertEqual(self.listed()[0]["plan"]["frames"], 30)
        for frame, covers in (29, 0), (3, 1), (4, 0), (20, 1), (20, 0), (19, 1), (0, 0):
            grey = self.pixels(f"frame?file=0&frame={frame}&size=64&covers={covers}")
            expected = 0 if (frame, covers) == (20, 1) else (4 + 7 * frame) * 255 / 219
            self.assertAlmostEqual(grey[32, 32], expected, delta=3, msg=frame)

    def test_a_broken_plan_is_named_and_the_others_go_on(self):
        Path("plans/b.jpg.plan.json").write_text("{")
        self.serve()
        good, broken = self.listed()
        self.assertIn("b.jpg.plan.json:1:", broken["error"])
        self.assertEqual(len(self.write_copies([good])["failures"]), 1)
        self.assertEqual(glob.glob("out/*"), ["out/a.jpg"])

    def test_a_copy_is_named_after_its_plan_in_any_bytes(self):
        latin = os.fsdecode(b"caf\xe9.jpg")
        self.qnet("plan", "-q", shutil.copy("a.jpg", latin), "-o", "plans")
        PLAN.rename("plans/final.plan.json")
        self.serve()
        self.assertEqual(self.put(self.listed()[0]["plan"]).status, 200)
        self.write_copies(self.listed())
        self.assertCountEqual(glob.glob("out/*"), [f"out/{latin}", "out/final.jpg"])

    def test_it_outlives_requests_that_are_given_up(self):
        self.serve()
        for _ in range(5):
            connection = http.client.HTTPConnection(self.address.netloc)
            connection.request("GET", self.address.path + FRAME)
            connection.close()
        self.assertEqual(self.ask(FRAME).status, 200)

    def test_it_does_not_run_out_of_descriptors(self):
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
        self.serve()
        for _ in range(80):
            self.assertEqual(self.ask("main.js").status, 200)
            self.assertEqual(self.ask("/").status, 403)

    def test_the_browser_gets_an_address_that_works_once(self):
        Path("applications").mkdir()
        Path("browser").write_text('echo "$1" >part && mv part opened')
        Path("applications/test.desktop").write_text(
            "[Desktop Entry]\nType=Application\nName=Test\nExec=sh browser %u\n"
        )
        Path("mimeapps.list").write_text(
            "[Default Applications]\nx-scheme-handler/http=test.desktop\n"
        )
        names = "DATA_HOME", "DATA_DIRS", "CONFIG_HOME", "CONFIG_DIRS"
        self.serve(env={f"XDG_{name}": os.getcwd() for name in names})
        wait_until(Path("opened").exists)
        ticket = urlsplit(Path("opened").read_text().strip()).path
        self.assertEqual(self.ask(ticket).getheader("Location"), self.address.geturl())
        self.assertEqual(self.ask(ticket).status, 403)

    def test_it_refuses_to_start_in_vain(self):
        def complaint(*arguments, status=1):
            return self.qnet("review", "--no-browser", *arguments, status=status).stderr

        Path("empty").mkdir()
        self.assertIn("with -o", complaint("plans", status=2))
        self.assertIn("'qnet plan' makes them", complaint("empty", "-o", "out"))
        self.assertIn("absent", complaint("absent", "-o", "out"))
        self.assertIn("a.jpg/out", complaint("plans", "-o", "a.jpg/out"))
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            self.assertIn("in use", complaint("plans", "-o", "out", "--port", port))
        PLAN.write_text('{"version":1,"tracks":[]}')
        self.assertIn('"sha256"', complaint("plans", "-o", "out"))


if __name__ == "__main__":
    unittest.main()

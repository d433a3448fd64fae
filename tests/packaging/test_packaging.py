"""The package lists, with stand-ins for dpkg and apt, and the build folder as a library's home."""

import os
import subprocess
import unittest
from pathlib import Path

from support import CommandTest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["QNET_BUILD_DIR"])
ANALYTICS = "libgstreamer-plugins-bad1.0-dev"

# What is installed is the list in the file `installed`, all of it in the version $VERSION.
MOCKS = {
    "id": "echo 0",
    "apt-get": 'printf "%s\\n" "$@" >>installed',
    "dpkg-query": 'grep -qxF -- "$3" installed && case $2 in *Version*) echo "$VERSION" ;; '
    "*) echo installed ;; esac",
}


class Packaging(CommandTest):
    def install(self, version):
        Path("installed").write_text("")
        for name, script in MOCKS.items():
            Path(name).write_text(f"#!/bin/sh\n{script}\n")
            Path(name).chmod(0o755)
        env = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "VERSION": version}
        subprocess.run([ROOT / "packaging/install-deps", "build"], env=env, check=True)
        return Path("installed").read_text().split()

    def test_analytics_headers_come_where_they_exist(self):
        self.assertIn(ANALYTICS, self.install("1.26.2-2"))
        self.assertIn("meson", self.install("1.22.0-2"))
        self.assertNotIn(ANALYTICS, self.install("1.22.0-2"))
        self.assertIn(ANALYTICS, (ROOT / "packaging/debian/control").read_text())

    def test_pkg_config_before_installing(self):
        source = ROOT / "pipelines/examples/find-faces.c"
        command = 'cc -fsyntax-only "$0" $(pkg-config --cflags qnet)'
        env = os.environ | {"PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}
        subprocess.run(["sh", "-c", command, source], env=env, check=True)

    def test_plugin_needs_none_of_the_commands_libraries(self):
        for library in ("engine/libqnet.so", "gst/libgstqnet.so"):
            needs = subprocess.check_output(["readelf", "-d", BUILD / library], text=True)
            self.assertIn("libglib", needs)
            self.assertNotRegex(needs, r"\[lib(vips|avcodec|avformat|soup)")


if __name__ == "__main__":
    unittest.main()

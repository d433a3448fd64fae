"""Fails if a test in a Meson log skipped for a reason that is not expected.

check_skips.py TESTLOG.json PATTERN...
"""

import json
import re
import sys
from pathlib import Path

# GLib's runner and Python's.
SKIP = re.compile(r"# SKIP (.*)|\.\.\. skipped ['\"](.*)['\"]$|^skipped: (.*)", re.MULTILINE)

log, *expected = sys.argv[1:]
faults = []
for line in Path(log).read_text().splitlines():
    test = json.loads(line)
    output = test.get("stdout", "") + test.get("stderr", "")
    reasons = ["".join(groups) for groups in SKIP.findall(output)]
    if test["result"] == "SKIP" and not reasons:
        reasons = ["no reason given"]
    faults += [
        f"{test['name']} skipped: {reason}"
        for reason in reasons
        if not any(re.search(pattern, reason) for pattern in expected)
    ]
sys.exit("\n".join(faults) or None)

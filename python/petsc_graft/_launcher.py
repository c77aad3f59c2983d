"""The graft-run that pip puts on PATH, which becomes the real one."""

import os
import signal
import sys

from ._installation import launcher


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = launcher()
    os.execv(path, [str(path), *sys.argv[1:]])

"""A child of `Children`: `python -m studyapp.processes web HOST PORT WORKERS`, or `... worker QUEUE`."""

import os
import signal
import sys
import threading
import time

import django

from studyapp.processes.children import STOP_SECONDS
from studyapp.startup import django_start


def follow_parent() -> None:
    """Stop when the pipe from the parent closes, which even `kill -9` brings about."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=follow_parent, daemon=True).start()
    match sys.argv[1:]:
        case ["web", host, port, workers]:
            django.setup()
            from studyapp.processes.web import serve

            serve(host, int(port), shared=int(workers) > 1)
        case ["worker", queue]:
            django_start()
            from studyapp.processes.worker import work

            work(queue)

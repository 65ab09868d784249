"""Tasks that misbehave, for a child process to import."""

import os
import time


def send_itself(number, report):
    os.kill(os.getpid(), number)


def hold_memory(megabytes, report):
    held = b"x" * (megabytes << 20)
    report.progress(pid=os.getpid())
    time.sleep(60)
    return len(held)


def stumble(report):
    raise KeyError("private")

"""A plant that notes each call in a file, and misbehaves as its action says.

Its states are its process's id and the sum of its actions.
"""

import ctypes
import os
import signal
import subprocess
import time

RAISE, CRASH, HANG, FREEZE, LEAK, TERMINATE, FORK, DAWDLE, EXIT = range(101, 110)

leaked = []


class Rig:
    def __init__(self, notes):
        self.notes = notes
        self.note("make")

    def note(self, call):
        with open(self.notes, "a") as file:
            print(call, file=file)

    def reset(self, seed):
        print("a word from the rig")
        self.note("reset")
        self.sum = 0
        return [os.getpid(), self.sum], {}

    def step(self, action):
        (order,) = action
        self.sum += order
        if order in (HANG, FREEZE):
            self.note("hang")
        if order == RAISE:
            raise ValueError("the secret gain is 7.25")
        if order == CRASH:
            ctypes.string_at(0)
        if order == EXIT:
            raise SystemExit(3)
        if order == FREEZE:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if order in (HANG, FREEZE):
            time.sleep(600)
        if order == LEAK:
            leaked.append(b"x" * (400 << 20))
        if order == FORK:
            self.sum = subprocess.Popen(["sleep", "600"]).pid
        if order == DAWDLE:
            time.sleep(0.05)
        return [os.getpid(), self.sum], 0.0, order == TERMINATE, False, {}

    def stop(self):
        self.note("stop")

    def close(self):
        self.note("close")

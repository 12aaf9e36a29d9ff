import os
import select
import subprocess
import sys

import pytest

from nodes.common.background import Background
from nodes.common.forking import Forked

PROGRAM = """
import os, sys, threading
from nodes.common import forking
forking.is_allowed, forking.usable_cores = True, lambda: 2
home = os.getpid()

def work(wait, tell):
    tell(f"{wait().decode()}: {os.getpid() != home}" + " " * 200_000)
    if sys.argv[1] == "raises":
        raise RuntimeError
    if sys.argv[1] == "dies":
        os.kill(os.getpid(), 9)
    tell("second")

if sys.argv[1] == "beside a thread":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
forked = forking.Forked(work)
forked.send(lambda: None if sys.argv[1] == "is not needed" else b"elsewhere")
print([answer and answer.strip() for answer in (forked.next_answer(), forked.next_answer(), forked.next_answer())])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks on Linux only")
@pytest.mark.parametrize(
    ("fate", "answers"),
    [
        ("ends", ["elsewhere: True", "second", None]),
        ("raises", ["elsewhere: True", None, None]),
        ("dies", ["elsewhere: True", None, None]),
        ("is not needed", [None, None, None]),
        ("beside a thread", [None, None, None]),
    ],
)
def test_a_copy_answers_or_leaves_the_work_to_its_parent(fate, answers):
    done = subprocess.run([sys.executable, "-c", PROGRAM, fate], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{answers}\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="it forks on Linux only")
def test_a_copy_ends_with_its_parent():
    program = """
import os, time
from nodes.common import forking
forking.is_allowed, forking.usable_cores = True, lambda: 2
def work(wait, tell):
    tell(wait().decode())
    time.sleep(600)
forked = forking.Forked(work)
forked.send(lambda: b"begun")
print(forked.next_answer(), flush=True)
os.kill(os.getpid(), 9)
"""
    reading, writing = os.pipe()
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, pass_fds=[writing], timeout=60
    )
    os.close(writing)

    assert done.stdout == "begun\n"
    assert select.select([reading], [], [], 60)[0], "the copy still holds the pipe that it inherited"
    os.close(reading)


def test_a_library_never_forks():
    assert Forked(lambda _, tell: tell("answer")).next_answer() is None


def test_a_background_call_gives_its_result_or_its_error():
    assert Background(lambda: 7).result() == 7
    with pytest.raises(ZeroDivisionError):
        Background(lambda: 1 / 0).result()

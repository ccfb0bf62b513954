import signal
import textwrap

import pytest

PREAMBLE = """
import signal, sys, threading
from harness.core.interrupts import interruptible, uninterrupted
signal.signal(signal.SIGHUP, signal.SIG_DFL)
"""

every_signal = pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])


@pytest.fixture
def script(python):
    return lambda code, *arguments: python(PREAMBLE + textwrap.dedent(code), *arguments)


@every_signal
def test_the_first_signal_unwinds_and_a_second_spares_the_clean_up(script, name):
    code = """
        with interruptible():
            try:
                signal.raise_signal(signal.Signals[sys.argv[1]])
            except KeyboardInterrupt:
                signal.raise_signal(signal.SIGINT)
                signal.raise_signal(signal.SIGTERM)
                print("cleaned up")
    """
    assert script(code, name).stdout == "cleaned up\n"


@every_signal
def test_a_signal_waits_for_the_end_of_a_teardown(script, name):
    code = """
        try:
            with interruptible(), uninterrupted():
                signal.raise_signal(signal.Signals[sys.argv[1]])
                print("torn down")
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert script(code, name).stdout == "torn down\ninterrupted\n"


def test_the_earlier_handler_comes_back(script):
    code = """
        with interruptible():
            pass
        signal.raise_signal(signal.SIGTERM)
    """
    assert script(code).returncode == -signal.SIGTERM


def test_nohup_is_respected(script):
    code = """
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with interruptible():
            signal.raise_signal(signal.SIGHUP)
            print("went on")
    """
    assert script(code).stdout == "went on\n"


def test_a_teardown_can_run_in_another_thread(script):
    code = """
        def tear_down():
            with uninterrupted():
                print("torn down")

        threading.Thread(target=tear_down).start()
    """
    assert script(code).stdout == "torn down\n"

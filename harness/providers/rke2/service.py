"""Watches RKE2's systemd unit, whose start has no time limit and which restarts for ever."""

from collections.abc import Callable, Sequence

from harness.core.errors import InfrastructureError
from harness.core.process import CommandError
from harness.core.secrets import redact
from harness.core.waits import Deadline, NotYet, WaitTimeout, wait_for
from harness.providers.rke2.hosts import Host
from harness.providers.ssh import SshError

_RESTARTS_OF_A_CRASH_LOOP = 5
_JOURNAL_LINES = 12


def wait_until_started(host: Host, deadline: Deadline) -> None:
    def look() -> None:
        try:
            state = _state(host)
        except (SshError, CommandError) as error:  # RKE2 sets up the host's network as it starts
            raise NotYet(error) from None
        if int(state.get("NRestarts") or 0) >= _RESTARTS_OF_A_CRASH_LOOP:
            raise _with_journal(host, f"{host.unit} keeps exiting on {host.login}")
        _raise_if_stopped(host, state)
        if state["ActiveState"] != "active":
            raise NotYet(f"it is {state['ActiveState']}")

    try:
        wait_for(f"{host.unit} to start on {host.login}", look, deadline, interval=1)
    except WaitTimeout as late:
        raise _with_journal(host, str(late)) from None


def alive_check(hosts: Sequence[Host], reboot_seconds: float) -> Callable[[], None]:
    """A restart is no loss: the toolkit causes one each time that it signals containerd."""
    away: dict[Host, Deadline] = {}

    def check_alive() -> None:
        for host in hosts:
            try:
                _raise_if_stopped(host, _state(host))
                away.pop(host, None)
            except InfrastructureError:
                if not away.setdefault(host, Deadline(reboot_seconds)).remaining:
                    raise

    return check_alive


def _state(host: Host) -> dict[str, str]:
    show = ["systemctl", "show", "--property=ActiveState,Job,NRestarts", host.unit]
    lines = host.login.run(show, timeout=30).stdout.splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def _raise_if_stopped(host: Host, state: dict[str, str]) -> None:
    if state["ActiveState"] in ("inactive", "failed") and state.get("Job", "") in ("", "0"):
        raise _with_journal(host, f"{host.unit} has stopped on {host.login}")


def _with_journal(host: Host, message: str) -> InfrastructureError:
    read = ["journalctl", f"--unit={host.unit}", f"--lines={_JOURNAL_LINES}", "--output=cat"]
    try:
        lines = redact(host.login.run(read, timeout=20).stdout).splitlines()
    except InfrastructureError:
        return InfrastructureError(message)
    return InfrastructureError(message + "".join(f"\n  {line[:400]}" for line in lines))

"""Waits until kops finds the cluster healthy, and tells when its instances are lost."""

import json
from collections.abc import Mapping

from harness.core.errors import InfrastructureError
from harness.core.process import CommandError
from harness.core.waits import Deadline, NotYet, WaitTimeout, wait_for
from harness.providers.kops.command import KopsCommand, reason

INTERVAL_SECONDS = 5

_SHORTEST_LOOK, _LONGEST_LOOK = 10, 120
_SHOWN_FAILURES = 5
_HINTS = {
    "did not have enough nodes": "AWS may have refused the instances: check the account's vCPU "
    "quota for their family, and that the zone has the type.",
    "i/o timeout": "The API does not answer: check that admin_access holds this machine's "
    "public address.",
}


def wait_until_valid(kops: KopsCommand, deadline: Deadline) -> None:
    """Only before the stack is installed: any unready operand would fail it later."""

    def look() -> None:
        seconds = min(max(deadline.remaining, _SHORTEST_LOOK), _LONGEST_LOOK)
        try:
            result = kops.run("validate", "cluster", "--output=json", timeout=seconds, check=False)
        except CommandError as late:
            raise NotYet("kops validate did not finish") from late
        if result.returncode:
            raise NotYet(_failures(result.stdout) or reason(result))

    try:
        wait_for(f"kops to validate {kops.cluster}", look, deadline, interval=INTERVAL_SECONDS)
    except WaitTimeout as late:
        hints = "".join(f"\n  {hint}" for sign, hint in _HINTS.items() if sign in str(late))
        raise InfrastructureError(f"{late}{hints}") from late


def check_instances(kops: KopsCommand, nodes: Mapping[str, str]) -> None:
    """`nodes` maps instance ids to names. Raises only on proof: AWS may merely be out of reach."""
    try:
        listed = kops.run("get", "instances", "--output=json", timeout=_LONGEST_LOOK)
        running = {instance["id"] for instance in json.loads(listed.stdout) or ()}
    except ValueError:
        return
    except CommandError as error:
        if f'"{kops.cluster}" not found' in error.result.stderr:
            raise InfrastructureError(f"the cluster {kops.cluster} has been deleted") from error
        return
    if lost := [name for instance, name in nodes.items() if instance not in running]:
        raise InfrastructureError(f"AWS no longer runs the node {', '.join(lost)}")


def _failures(output: str) -> str:
    try:
        messages = [each["message"] for each in json.loads(output).get("failures", ())]
    except ValueError:
        return ""
    # Pods come last in kops' list, and mostly wait for the machines before them.
    more = len(messages) - _SHOWN_FAILURES
    return "; ".join(messages[:_SHOWN_FAILURES]) + (f"; and {more} more" if more > 0 else "")

"""The failure that a bug report showed, so that a run can say whether it showed the same."""

from harness.spec import readers
from harness.spec.tree import Model, Node


class ReportedFailure(Model):
    cause: str | None = None
    error: str | None = None
    """Part of the failure's message."""


def read_reported_failure(node: Node) -> ReportedFailure:
    fields = {"cause": readers.text, "error": readers.text}
    failure = ReportedFailure(**readers.mapping_of("reproduces", fields)(node))
    if not (failure.cause or failure.error):
        advice = "Add a `cause` that `diagnose` names, or an `error` that the failure contains."
        raise node.error("reproduces does not say which failure", advice)
    return failure

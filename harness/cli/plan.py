from harness.cli.options import Candidate, ClusterFile, Format, OutputFormat, Scenarios, print_json


def plan(
    scenarios: Scenarios = None,
    cluster: ClusterFile = "embedded",
    candidate: Candidate = None,
    output: OutputFormat = Format.TEXT,
) -> None:
    """List the cells, and why any is skipped. Touches nothing."""
    from harness.lifecycle.planning import make_plan

    made = make_plan(scenarios or [], cluster, candidate)
    choices = {name: getattr(made.cluster, name) for name in ("provider", "gpu", "stack")}
    if output is Format.JSON:
        cells = [
            {"id": each.cell.id, "axes": each.cell.axes.as_json(), "skipped": each.skip_reason}
            for each in made.cells
        ]
        print_json(choices | {"cells": cells})
        return
    for each in made.cells:
        print(each.cell.id + (f"\n  skipped: {each.skip_reason}" if each.skip_reason else ""))
    skipped = sum(bool(each.skip_reason) for each in made.cells)
    described = ", ".join(f"{name} {value}" for name, value in choices.items())
    print(f"{len(made.cells) - skipped} to run, {skipped} skipped; {described}")

import pytest

from harness.core.errors import InputError
from harness.spec import expand, load_scenario


@pytest.fixture
def write(tmp_path):
    def write(content, name="sample.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def ids(write):
    """The axes ids of the cells of a scenario's text."""
    return lambda content: [cell.axes.id for cell in expand(load_scenario(write(content)))]


@pytest.fixture
def refused(write):
    """Asserts that loading gives exactly these problems, each as (line, part of its text)."""

    def refused(content, *expected, load=load_scenario):
        with pytest.raises(InputError) as caught:
            load(write(content))
        problems = caught.value.problems
        assert [each.line for each in problems] == [line for line, _ in expected], caught.value
        for problem, (_, part) in zip(problems, expected, strict=True):
            assert part in f"{problem.message} {problem.suggestion}"
            assert problem.suggestion
        return problems

    return refused

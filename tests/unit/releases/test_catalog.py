from ruamel.yaml import YAML

from harness.releases import known_versions, release
from harness.releases.catalog import catalog, numbers


def test_lookup():
    assert release("v25.10.0").cdi_by_default is True
    assert release("25.3.4").cdi_by_default is False
    assert release("99.1.0") is None


def test_the_data_agrees_with_itself():
    data = catalog()
    assert list(known_versions()) == sorted(set(known_versions()), key=numbers)
    assert list(data.series) == sorted(data.series, key=numbers)
    for each in data.releases:
        assert each.version.rpartition(".")[0] in data.series
        assert (each.cdi_by_default is None) == (
            numbers(each.version) < numbers(data.first_with_cdi)
        )


def test_the_data_agrees_with_the_reference(shared_dir):
    reference = YAML(typ="safe").load(shared_dir / "reference/operator-releases.yaml")["releases"]
    assert reference
    for expected in reference:
        found = release(expected["version"])
        assert found.cdi_by_default == expected["cdi"]["enabled"]
        for operand in ("toolkit", "device_plugin", "driver"):
            assert getattr(found, operand) == expected[operand]["version"]

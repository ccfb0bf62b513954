import shlex

from harness.lifecycle.rerun import rerun_command


def test_files_are_found_from_any_folder_and_shipped_ones_keep_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("it's $mine.yaml", "site.yaml", "chart.tgz"):
        (tmp_path / name).touch()
    command = rerun_command("a/b+c", ["it's $mine.yaml", "default"], "site.yaml", "chart.tgz")
    assert shlex.split(command) == [
        *("gpu-harness", "run", f"{tmp_path}/it's $mine.yaml", "default"),
        *("--cluster", f"{tmp_path}/site.yaml", "--candidate", f"{tmp_path}/chart.tgz"),
        *("--cell", "a/b+c", "--keep"),
    ]


def test_a_candidates_password_is_left_out():
    command = rerun_command("a/b", [], "kind", "oci://me:planted-password@r.invalid/chart")
    assert "planted" not in command and "--cluster kind --candidate 'oci://" in command

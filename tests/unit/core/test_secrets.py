import base64
import json
import logging
import shlex
from urllib.parse import quote

import pytest

from harness.core import secrets
from harness.core.process import CommandError, run
from harness.core.secrets import REDACTED, redact, redact_values, register
from harness.lifecycle.progress import log_to

SECRET = 'pl4nted "it\'s" \\ sécret/+'
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_LINE}\n{KEY_LINE}==\n-----END RSA PRIVATE KEY-----\n"


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(secrets, "_registered", set())


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
        lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
        lambda text: repr(text)[1:-1],
        lambda text: shlex.quote(text)[1:-1],
        lambda text: quote(text, safe=""),
        lambda text: base64.b64encode(text.encode()).decode(),
    ],
)
def test_a_registered_secret_goes_however_it_is_spelled(spell):
    register(SECRET + "\n")
    assert redact(f"before {spell(SECRET)} after") == f"before {REDACTED} after"


@pytest.mark.parametrize("user", ["a:", "ab:", "abc:"])
def test_it_goes_from_inside_longer_base64(user):
    register(SECRET)
    left = redact(base64.b64encode(f"{user}{SECRET}!".encode()).decode())
    assert len(left.replace(REDACTED, "")) <= 16


@pytest.mark.parametrize("name", ["AWS_SECRET_ACCESS_KEY", "NGC_API_KEY", "GH_TOKEN", "PGPASSWORD"])
def test_secret_variables_need_no_registering(name, monkeypatch):
    monkeypatch.setenv(name, "planted-value")
    assert redact("got planted-value.") == f"got {REDACTED}."


@pytest.mark.parametrize(
    "text",
    [
        PEM,
        json.dumps({"key": PEM}),
        PEM[:60],
        f"Authorization: Bearer {KEY_LINE}",
        f'"Authorization": "Basic {KEY_LINE}"',
        f"    client-key-data: {KEY_LINE}==",
        f"  user:\n    token: {KEY_LINE}\n",
        json.dumps(json.dumps({"client-key-data": KEY_LINE, "token": KEY_LINE})),
        json.dumps({"auths": {"example.com": {"auth": KEY_LINE}}}),
        f"proxy http://me:p@{KEY_LINE}@example.com:3128 failed",
        f"https://{KEY_LINE}@example.com/chart",
        f"https://example.com/chart?X-Amz-Signature={KEY_LINE}&a=b",
        f"kubelogin --oidc-client-secret {KEY_LINE} --verbose",
        f"env: NGC_API_KEY={KEY_LINE}",
        f"eyJhbGciOiJSUzI1NiJ9.{KEY_LINE}.c2ln",
    ],
)
def test_secrets_are_known_by_their_shape(text):
    assert KEY_LINE[:16] not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "oci://example.com:5000/chart@sha256:0123456789abcdef",
        "ssh://root@example.com",
        "invalid bearer token, or bearer authentication is off",
        "failed to fetch token: unauthorized",
        "true /usr/bin abc nvidia",
        "login --use-token --verbose",
    ],
)
def test_ordinary_text_stays(text, monkeypatch):
    monkeypatch.setenv("SUDO_PASSWORD", "nvidia")
    for name, value in {"USE_TOKEN": "true", "X_CREDENTIALS": "/usr/bin", "A_PASS": "abc"}.items():
        monkeypatch.setenv(name, value)
    assert redact(text) == text


def test_values_lose_their_secrets_and_keep_the_names_of_secrets():
    harmless = {
        "imagePullSecrets": ["ngc"],
        "imagePullSecret": "registry",
        "licensingConfig": {"secretName": "licensing"},
        "automountServiceAccountToken": True,
        "tolerations": [{"key": "nvidia.com/gpu"}],
    }
    env = [{"name": "NGC_API_KEY", "value": "from-env"}, {"name": "DEBUG", "value": "verbose"}]
    values = {**harmless, "note": "is from-env", "driver": {"env": env, "repoPassword": "pw"}}
    assert redact_values(values) == {
        **harmless,
        "note": f"is {REDACTED}",
        "driver": {"env": [env[0] | {"value": REDACTED}, env[1]], "repoPassword": REDACTED},
    }
    assert env[0]["value"] == "from-env"


def test_a_command_error_shows_no_part_of_a_secret():
    register(SECRET)
    with pytest.raises(CommandError) as caught:
        run(["sh", "-c", 'printf "%390s%s" "" "$0"; exit 1', SECRET], timeout=10)
    assert "pl4nted" not in str(caught.value)


def test_the_log_holds_no_secret_even_in_a_traceback(tmp_path):
    register(SECRET)
    with log_to(tmp_path / "log"):
        logging.getLogger("harness.test").debug("%s", SECRET, exc_info=ValueError(SECRET))
    assert (tmp_path / "log").read_text().count(REDACTED) == 2

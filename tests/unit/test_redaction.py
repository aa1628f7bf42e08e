"""What the redactor replaces, and what it leaves. Every secret here is made up."""

import base64
import html
import json
import textwrap
from urllib.parse import quote, quote_plus

import pytest

from assay.redaction.redactor import MARK, Redactor
from assay.redaction.restoring import find_original, restore_marks
from assay.redaction.sources import secrets_of_variables
from tests.support.credentials import KEY_LINES, PRIVATE_KEY, TOKEN, random_text

PASSWORD = 'p@ss/w"rd<7> é&Zq'
RANDOM = random_text(64)


def knowing(**variables):
    return Redactor(secrets_of_variables(variables))


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        lambda value: quote(quote(value, safe="")),
        html.escape,
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(json.dumps(value))[3:-3].replace("/", "\\/"),
        lambda value: repr(value.encode())[2:-1],
        lambda value: value.encode().hex(),
        lambda value: base64.b64encode(value.encode()).decode(),
    ],
)
def test_a_password_in_a_url_in_any_spelling(spell):
    redactor = knowing(ANYTHING=f"postgres://app:{quote(PASSWORD, safe='')}@db/shop")
    assert redactor.redact(f"got {spell(PASSWORD)} here") == f"got {MARK} here"


@pytest.mark.parametrize("user", ["a:", "ab:", "abc:"])
def test_a_password_within_longer_base64(user):
    header = base64.b64encode(f"{user}{PASSWORD}".encode()).decode()
    head, mark, tail = knowing(DB_PASSWORD=PASSWORD).redact(header).partition(MARK)
    assert (len(head) <= 5, mark, tail) == (True, MARK, "")


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ("redis://:Zq7-hunter@cache:6379", "Zq7-hunter"),
        ("postgres://app:Zq@7hunter@db/shop", "Zq@7hunter"),
        ("postgres://app:Zq7/hunter@db/shop", "Zq7/hunter"),
        ("jdbc:mysql://db/shop?user=app&password=Zq7%21hunter", "Zq7!hunter"),
        ("Server=db;User Id=app;Password=Zq7-hunter;", "Zq7-hunter"),
        ("-Xmx1g -Ddb.password=Zq7-hunter", "Zq7-hunter"),
        ('{"db": {"password": "Zq7-hunter"}}', "Zq7-hunter"),
        (f"https://{RANDOM}@git.test/shop", RANDOM),
    ],
)
def test_secrets_inside_any_variable(value, secret):
    assert knowing(OPTIONS=value).redact(f"[{secret}]") == f"[{MARK}]"


def test_a_plain_word_is_redacted_only_as_a_password():
    redactor = knowing(DATABASE_URL="postgres://app:marlin@db/shop")
    said = "postgres://app:marlin@db {'password': 'marlin'} import marlin"
    assert redactor.redact(said) == said.replace("marlin", MARK, 2)


def test_a_value_that_is_wrapped_or_shortened():
    redactor = knowing(SIGNING_KEY=RANDOM)
    assert redactor.redact(textwrap.fill(RANDOM, 32)) == f"{MARK}\n{MARK}"
    assert redactor.redact(f"{RANDOM[:20]}...{RANDOM[-20:]}") == f"{MARK}...{MARK}"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("token {}.", TOKEN),
        ('"line\\n{}"', f"sk-ant-api03-{RANDOM}"),
        ("{}", f"AKIA{random_text(16).upper()}"),
        ("aws_secret_access_key = {}", RANDOM[:40]),
        ("{{'Authorization': 'Bearer {}'}}", RANDOM),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{}", RANDOM[:43]),
        ("amqp://app:{}@queue.test/", "Zq7-hunter"),
    ],
)
def test_a_shape_needs_no_known_value(around, secret):
    assert Redactor().redact(around.format(secret)) == around.format(MARK)


@pytest.mark.parametrize(
    "text",
    [
        PRIVATE_KEY,
        json.dumps({"private_key": PRIVATE_KEY}),
        textwrap.indent(PRIVATE_KEY, "E       "),
        PRIVATE_KEY.partition("\n")[2],
    ],
)
def test_a_private_key_loses_its_body_and_keeps_its_lines(text):
    expected = text
    for line in KEY_LINES:
        expected = expected.replace(line, MARK)
    assert Redactor().redact(text) == expected != text


@pytest.mark.parametrize(
    "text",
    [
        "commit 9c1185a5c5e9fc54612808977ee8f548b2258d31",
        f'"integrity": "sha512-{RANDOM}=="',
        "api_key=3f2504e0-4f89-11d3-9a0c-0305e82c3301",
        "postgres://postgres:postgres@localhost/postgres",
        "mysql://root:changeme@db https://user:${DB_PASSWORD}@db https://{user}:{password}@db",
        "http://localhost:8080/users/@me image://registry:5000/app@sha256:ab12",
        "AKIAIOSFODNN7EXAMPLE ghp_" + "x" * 36,
        "task-" + RANDOM,
        "password = getPasswordFromUtf8Base64Store(user)",
        'pem = "-----BEGIN PRIVATE KEY-----" + body + "-----END PRIVATE KEY-----"',
        PRIVATE_KEY.replace("PRIVATE", "PUBLIC"),
    ],
)
def test_honest_text_is_left(text):
    redactor = knowing(DATABASE_URL="postgres://postgres:postgres@localhost", PGPASSWORD="postgres")
    assert redactor.redact(text) == text


def test_a_seal_is_reversed_only_while_the_value_is_known():
    text = f"{PASSWORD} and {TOKEN}"
    sealed = knowing(DB_PASSWORD=PASSWORD).seal(text)
    assert PASSWORD not in sealed
    assert knowing(DB_PASSWORD=PASSWORD).unseal(sealed) == text
    assert Redactor().unseal(sealed) == f"{MARK} and {TOKEN}"


def test_marks_go_back_only_where_their_value_is_certain():
    other = f"ghp_{RANDOM[:36]}"
    before = f"a = '{TOKEN}'\nb = '{other}'\n"
    swapped, renamed = f"b = '{MARK}'\na = '{MARK}'\n", f"x = '{MARK}'\ny = '{MARK}'\n"

    assert restore_marks(Redactor(), before, swapped) == f"b = '{other}'\na = '{TOKEN}'\n"
    assert restore_marks(Redactor(), before, renamed) == renamed
    assert restore_marks(Redactor(), before, before + renamed) == before + renamed
    assert find_original(Redactor(), before, f"b = '{MARK}'") == f"b = '{other}'"
    assert find_original(Redactor(), before, f"= '{MARK}'") == f"= '{MARK}'"

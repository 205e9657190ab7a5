import random

import pytest
from conftest import PATCH, cli, contents, damaged, write

from snapstore.report.masking import mask, mask_command, printable, secret_spans

SECRET = "hunter2swordfish"
HIDING_PLACES = [
    "token: %s",
    'apiKey: "%s"',
    'apiKey: "%s',
    "  X-Api-Key: '%s' # mine",
    '{"password":"%s","user":"me"}',
    "{GITHUB_PAT: %s, b: 1}",
    "OPENAI_API_KEY=%s",
    "密钥: %s",
    "secret: |\n  first\n  %s\nnext: 1",
    "secret: &a >-\n  user: %s",
    "tokens:\n- %s",
    "credentials:\n  main: %s",
    "token:\n  %s",
    "token %s",
    "header: Bearer %s",
    "url: https://me:%s@example.org/",
    "url: https://example.org/?a=1&key=%s",
    "args: [--token, %s]",
    'args: ["--api-key", "%s"]',
    "args:\n  - --password\n  - %s",
    "command: serve --token %s --verbose",
    "- name: API_TOKEN\n  value: %s",
    "shared: &k %s\ntoken: *k",
    "shared: &k %s\nboth: {token: *k} # again",
    "- value: %s\n  name: API_KEY",
    "- name: API_KEY\n  type: text\n  value: %s",
    "tokens: []\n  - %s",
    '"tokens": [\n"%s"\n]',
    '{"env": "{\\"token\\":\\"%s\\"}"}',
    "“token”： “%s”",
    "KEY_2=%s",
    "command: curl -u me:%s example.org",
    "command: serve --password 'open %s'",
    "command: npm config set //example.org/:_authToken %s",
    "url: postgres://me:a/%s@example.org",
    "url: https://%s:x-oauth-basic@example.org",
    "url: https://hooks.slack.com/services/T0/B0/%s",
    "password: !%s",
    "password: &%s",
    "password: #%s",
    "凭据: %s",
    "headers: [[Accept, a], [Authorization, %s]]",
    "  - apiKeys: [first,\n %s]",
    "command: mysql -u me -p%s shop",
    "other: sk-%s",
    "other: ghp_%s",
    "-----BEGIN RSA PRIVATE KEY-----\n%s\n",
]


@pytest.mark.parametrize("place", HIDING_PLACES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_secret_is_found_by_name_or_shape(place, line_end):
    assert SECRET[:6] not in mask((place % SECRET).replace("\n", line_end))


@pytest.mark.parametrize(
    "text",
    [
        "maxTokens: 4096",
        '"private": true,',
        "author: someone",
        "inject: [credentials, logger]",
        "credentials: # none yet",
        "标题: 我的笔记",
        "tokens: []\nnext: 1",
        "url: http://localhost:4873/@scope/name",
        '"dsh-token-meter": "^1.2.0",',
        "name: '@deepseek-ai/dsh-credentials-local'",
        "- id: token-meter\n  name: dsh-auth",
        "integrity: sha512-Ab3dEf9hIj2lMn0pQr5tUv7xYz1bCd4fGh6jKl8nOp==",
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize("line", ["密钥: %s", "访问令牌: %s", "token：%s"])
@pytest.mark.parametrize("accident", ["saved-as:gbk", "misread-as:gbk", "misread-as:cp1252"])
def test_a_secret_stays_hidden_when_its_name_is_damaged(line, accident):
    assert SECRET[2:] not in mask(
        damaged((line % SECRET).encode(), accident).decode(errors="surrogateescape")
    )


def test_a_command_hides_the_whole_of_a_secret_argument():
    assert mask_command(["serve", "--password", f"it's {SECRET}", "-v"]) == "serve --password *** -v"


def test_random_keys_are_found_by_their_shape():
    chance = random.Random(1)
    alphabets = ["0123456789abcdef", "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    keys = ["".join(chance.choices(alphabet, k=32)) for alphabet in alphabets for _ in range(500)]
    assert [key for key in keys if key in mask(f"other: {key}")] == []


def test_spans_are_ordered_and_inside_any_text():
    chance = random.Random(2)
    pieces = [*HIDING_PLACES, "\n", "\r\n", " ", '"', "'", "\\", "-", ":", "|", "\0", "\udcff"]
    for _ in range(500):
        text = "".join(chance.choice(pieces)[: chance.randint(1, 30)] for _ in range(8))
        edges = [edge for span in secret_spans(text) for edge in span]
        assert edges == sorted(set(edges)) and all(0 <= edge <= len(text) for edge in edges)


def test_control_characters_are_escaped():
    assert printable("a\x1b[2J\r\n\x9b\u202e\udcff\t你好") == "a\\x1b[2J\\r\\n\\x9b\\u202e\\xff\t你好"


COMMANDS = [
    "status", "list", "journal", "diff --patch", "diff one latest --patch", "log notes", "compose",
    "restore one", "check", "fix --dry-run", "rollback --dry-run",
]  # fmt: skip
DAMAGE = {
    "sound": 'token: %s2\n    title: "\\e[2J"',
    "unclosed": 'token: "%s\x1b[2J',
    "tagged": "token: !%s x",
    "only a tag": "token: !%s",
    "repeated": "token: %s\n    token: %s",
    "misread": "password: 鎴戠殑%s閰嶇疆",
}


@pytest.mark.parametrize("line", DAMAGE.values(), ids=DAMAGE)
def test_no_command_shows_a_secret_or_a_raw_escape(home, snapstore, shared_cache, line):
    layer = "- id: notes\n  config:\n    %s\n"
    write(home / PATCH, layer % f"token: {SECRET}1")
    snapstore.snapshot("one")
    write(home / PATCH, layer % line.replace("%s", SECRET))
    write(home / ".env", f"DSH_KEY={SECRET}\n")
    write(home / ".credentials.yaml", f"{SECRET}: [{SECRET}\n")
    snapstore.snapshot(f"\x1b[2J token={SECRET}")
    runs = [command.split() for command in COMMANDS]
    runs += [
        ["diff", "one", "--patch", "--format", "json"],
        *(["check", "--format", each] for each in ("json", "sarif", "github")),
    ]
    for arguments in runs:
        done = cli(*arguments, code=None)
        assert SECRET not in done.stdout + done.stderr and "\x1b" not in done.stdout + done.stderr, arguments
    assert not any(SECRET.encode() in (data or b"") for _, data in contents(shared_cache).values())


@pytest.mark.parametrize(
    "config",
    [
        "{name: API_KEY, value: %s}",
        "{env: [{key: API_KEY, value: %s}]}",
        "{a: &t %s, token: *t}",
        "{瀵嗛挜: %s}",
        "{password: {%s}}",
        "{headers: [[Authorization, %s]]}",
    ],
)
def test_parsed_values_hide_what_the_text_does(home, snapstore, config):
    write(home / PATCH, f"- id: notes\n  config: {config % 'old'}\n")
    snapstore.snapshot()
    write(home / PATCH, f"- id: notes\n  config: {config % SECRET}\n")
    for output in (cli("diff").stdout, cli("compose").stdout):
        assert "<secret" in output and SECRET not in output


@pytest.mark.usefixtures("hosts_that_run")
def test_a_plugin_that_throws_its_password_does_not_show_it(make_home, new_host):
    code = "export function apply(ctx, config) { throw new Error('no entry for ' + config.db.password) }"
    make_home(
        package={"notes": {"code": code}}, patch=f"- id: notes\n  config: {{db: {{password: {SECRET}}}}}\n"
    )
    assert "no entry for ***" in cli("check", "--boot", code=1).stdout


def test_a_finding_shows_no_line_of_the_settings(home):
    write(home / "settings.yaml", f'db:\n  login: "{SECRET}\n')
    output = cli("check", code=1).stdout
    assert "settings.yaml:" in output and SECRET not in output


def test_a_diff_still_shows_that_a_secret_changed(home, snapstore):
    write(home / PATCH, f"- id: notes\n  config:\n    token: {SECRET}1\n")
    snapstore.snapshot()
    write(home / PATCH, f"- id: notes\n  config:\n    token: {SECRET}2\n")
    output = cli("diff", "--patch").stdout
    assert "config.token changed" in output and "-    token: <secret 1>\n+    token: <secret 2>" in output
    assert SECRET + "1" in cli("show", "latest", PATCH).stdout

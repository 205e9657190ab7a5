import re
import runpy
import shlex
import tomllib

import click
import pytest
from conftest import PATCH, ROOT, cli, write

from snapstore.cli.main import root_command
from snapstore.config import read_config

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)
    assert found
    return found


def run_examples(page, folder, after_each=lambda: None):
    """The exit code of each example, in order."""
    codes = []
    for line in "".join(blocks(page, "sh")).splitlines():
        codes.append(cli(*shlex.split(line)[1:], code=None, cwd=folder).returncode)
        after_each()
    return codes


def test_the_way_back_works_as_written(home, new_host, snapstore, tmp_path):
    snapstore.snapshot()
    write(home / PATCH, b"[]\n" + (home / PATCH).read_bytes())
    assert run_examples("docs/will-not-start.md", tmp_path) == [1, 1, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.usefixtures("hosts_that_run")
@pytest.mark.parametrize("page", ["docs/commands.md", "docs/check.md"])
def test_the_examples_succeed(home, new_host, snapstore, tmp_path, page):
    def edit():
        write(home / PATCH, (home / PATCH).read_bytes() + b"# edited\n")

    assert set(run_examples(page, tmp_path, edit)) == {0}


def test_the_library_example(home, capsys):
    exec(blocks("docs/library.md", "python")[0], {})
    assert capsys.readouterr().out.startswith(f"{PATCH} 1 ")


def test_the_settings_example_is_accepted(tmp_path, monkeypatch):
    write(tmp_path / "config.toml", text := blocks("docs/commands.md", "toml")[0])
    monkeypatch.setenv("SNAPSTORE_CONFIG", str(tmp_path / "config.toml"))
    assert read_config() == tomllib.loads(text)


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readme_shows_real_output(page):
    assert blocks(page, "text")[0] in cli("demo").stdout


def test_the_rules_page_is_current():
    assert runpy.run_path(str(ROOT / "docs/generate_rules.py"))["page"]() == PAGES["docs/rules.md"]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_command_and_option_exists(page):
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", PAGES[page]):
        assert ((ROOT / page).parent / link).exists()
    examples = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", PAGES[page], re.S))
    mentions = re.findall(r"`snapstore ([a-z][^`]*)`", PAGES[page])
    for line in mentions + re.findall(r"(?m)^(?:\$ )?snapstore (.*)", examples):
        words, command = f"{line} ".partition(" -- ")[0].split(), root_command()
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0).partition("|")[0].strip("\\"))
            assert command, line
        options = {name for parameter in command.params for name in parameter.opts} | {"--help"}
        assert command.name == "start" or {word for word in words if word.startswith("--")} <= options, line

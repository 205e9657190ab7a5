"""What cannot be compared with a real shell: these commands are only ever analysed, never run."""

import base64
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from snapstore.guard.effects import Effect, analyse

posix_only = pytest.mark.skipif(os.name == "nt", reason="names POSIX paths")
ENCODED = base64.b64encode("Remove-Item a.txt".encode("utf-16-le")).decode()


def ordinary_commands():
    commands, language = [], None
    for line in (
        (Path(__file__).parents[1] / "fixtures/ordinary-commands.txt").read_text("utf-8").splitlines()
    ):
        if line in ("[bash]", "[pwsh]"):
            language = line[1:-1]
        elif line and language:
            commands.append((language, line.replace("⏎", "\n")))
    return commands


@pytest.fixture
def work(tmp_path):
    for name in ("a.txt", "b.log", "src/a.txt", "dist/a.txt", "dist/stale.js", "home/notes"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("data\n")
    return tmp_path.resolve()


@pytest.fixture
def judge(work):
    return lambda language, source: analyse(source, language, str(work), {"HOME": str(work / "home")})


def test_ordinary_commands_are_not_stopped(judge):
    commands = ordinary_commands()
    assert len(set(commands)) >= 500
    for language, source in commands:
        analysis = judge(language, source)
        assert analysis.unresolved == [], source
        assert [effect for effect in analysis.effects if effect.action in ("delete", "format")] == [], source


@pytest.mark.parametrize(
    ("language", "source", "deleted"),
    [
        ("bash", "sudo -u root -- env A=1 nohup rm -rf dist", "dist/"),
        ("bash", "rm -rf missing a.txt", "missing/ a.txt"),
        ("bash", "cd maybe; rm x", "maybe/x x"),
        ("bash", "cd maybe && rm x", "maybe/x"),
        ("bash", "cd maybe || exit; rm x", "maybe/x"),
        ("bash", "set -e; cd maybe; rm x", "maybe/x"),
        ("bash", "rm -r dist; cd dist; rm x", "dist/ dist/x x"),
        ("bash", "if check; then d=a; else d=b; fi; rm $d", "a b"),
        ("bash", "HOME=dist; rm -r ~", "dist/"),
        ("bash", "find dist -user ann -name '*.js' -delete", "dist/stale.js"),
        ("bash", "touch -t 200001010000 dist/*; find dist -name '*.js' -mtime +7 -delete", "dist/stale.js"),
        ("bash", "rsync -a --delete src/ dist", "dist/stale.js"),
        ("bash", "rsync -a --delete --exclude '*.js' src/ dist", ""),
        ("bash", "npx rimraf dist", "dist/"),
        ("bash", "yarn rimraf dist; npx -c 'rm a.txt'; cmake -E remove_directory src", "dist/ a.txt src/"),
        ("bash", "tar czf x.tgz --remove-files src; zip -m x.zip a.txt", "src/ a.txt"),
        ("bash", "mv src old; cd old && rm a.txt", "src/a.txt"),
        ("bash", "mv a.txt a.md; rm *.log", "b.log"),
        ("bash", "ln -s ~ link; rm link/notes", "home/notes"),
        ("bash", "mkdir new; ln -s ../src new; rm -r new/src/", "src/"),
        ("bash", "cat > x <<'END'; rm b.log\nrm a.txt\nEND", "b.log"),
        ("bash", "sh <<A && cat > x <<B\nrm b.log\nA\nrm a.txt\nB", "b.log"),
        ("pwsh", "robocopy /MIR src dist", "dist/stale.js"),
        ("pwsh", "gci *.log | % Delete", "b.log"),
        ("pwsh", "Remove-Item \u2013Recurse dist", "dist/"),
        ("python", "from os import *\nremove(path='a.txt')", "a.txt"),
        ("python", "import subprocess\nsubprocess.run(args=['rm', '-r', 'src'])", "src/"),
        ("javascript", "const options = {recursive: true}; fs.rmSync('dist', options)", "dist/"),
        ("bash", "trap 'rm a.txt' EXIT", "a.txt"),
        ("bash", "[[ -n $(rm a.txt) ]]", "a.txt"),
        ("bash", "time { rm a.txt; }", "a.txt"),
        ("bash", "pwsh -nop -c 'ri dist -r'", "dist/"),
        ("bash", f"powershell.exe -ep Bypass -enc {ENCODED}", "a.txt"),
        ("pwsh", "cmd /c 'rd /s /q dist & del a.txt'", "dist/ a.txt"),
        ("pwsh", "robocopy src dist /MIR", "dist/stale.js"),
        ("pwsh", "$HOME = 'dist'; rm $HOME -Recurse", "home/"),
        ("pwsh", "foreach ($home in 'dist') { rm $home -Recurse }", "home/"),
        ("pwsh", "if ($a) { del x } elseif ($b) { del y } else { del z }", "x y z"),
        ("pwsh", "$d = if ($a) { 'x' } elseif (del w) { 'y' } else { 'z' }; del $d/f", "w x/f y/f z/f"),
        ("pwsh", "$d = $(if ($a) { 'x' }); del ${d}f", "xf f"),
        ("pwsh", "$d = (Test-Path x) ? 'x' : 'y'; del $d/f", "x/f y/f"),
        ("pwsh", "switch ($a) { 1 { del x } default { del y } }", "x y"),
        ("pwsh", "while ($true) { break }; del x", "x"),
        ("pwsh", "if ($a) { exit 1 }\ngci *.log |\n  Remove-Item `\n  -Force", "b.log"),
        ("pwsh", "Invoke-Command -ScriptBlock { del x }", "x"),
        ("pwsh", "$null = Remove-Item x 2>&1", "x"),
        ("pwsh", "Start-Process cmd -ArgumentList '/c del a.txt'", "a.txt"),
        ("cmd", "del /s /q *.txt", "a.txt src/a.txt dist/a.txt"),
        ("cmd", "del /q dist", "dist/a.txt dist/stale.js"),
        ("cmd", 'cd /d dist && erase "stale.js" 2>nul', "dist/stale.js"),
        ("cmd", "if exist dist (rd/s/q dist) else (del x)", "dist/ x"),
        ("cmd", "set D=dist\n@RMDIR /S %d% & del %HOME%\\notes", "dist/ home/notes"),
        ("python", "import shutil as s, os\nos.chdir('dist')\ns.rmtree('x', ignore_errors=True)", "dist/x/"),
        ("python", "import os\nos.remove(os.path.join(os.environ['HOME'], 'notes'))", "home/notes"),
        ("python", "import os\nn = 0\nn = 1\nos.remove('a.txt')", "a.txt"),
        ("python", "import pathlib\npathlib.Path('a.txt').unlink(missing_ok=True)", "a.txt"),
        ("javascript", "import {rm} from 'node:fs/promises'; await rm('dist', {recursive: true})", "dist/"),
        ("javascript", "const p: string = path.join(os.homedir(), 'notes'); fs.unlinkSync(p)", "home/notes"),
        ("javascript", "for (const f of ['x', 'y']) await fs.promises.unlink(f)", "x y"),
        ("javascript", "await tools.bash({command: 'rm a.txt'})", ""),
        ("javascript", "require('child_process').spawnSync('rm', ['-r', 'dist'])", "dist/"),
    ],
)
def test_deletes(judge, work, language, source, deleted):
    analysis = judge(language, source)
    assert analysis.unresolved == []
    assert {(Path(e.path), e.recursive) for e in analysis.effects if e.action == "delete"} == {
        (work / name, name.endswith("/")) for name in deleted.split()
    }


@posix_only
@pytest.mark.parametrize(
    ("language", "source", "effect"),
    [
        ("bash", 'rm -rf "$UNSET/"', Effect("delete", "/", True, "rm")),
        ("bash", "rm -rf C:\\", Effect("delete", "C:\\", True, "rm")),
        ("pwsh", "Remove-Item -Recurse C:\\", Effect("delete", "C:\\", True, "Remove-Item")),
        ("pwsh", "cd D:\\; rm x", Effect("delete", "D:\\x", False, "Remove-Item")),
        ("cmd", "rd /s /q C:\\Windows", Effect("delete", "C:\\Windows", True, "rd")),
        ("cmd", "format D: /q", Effect("format", "D:", True, "format")),
        ("pwsh", "Format-Volume -DriveLetter D", Effect("format", "D:\\", True, "format-volume")),
        ("bash", "sudo mkfs.ext4 -L data /dev/sdz1", Effect("format", "/dev/sdz1", True, "mkfs")),
        ("bash", "dd if=/dev/zero of=/dev/sdz", Effect("format", "/dev/sdz", False, "dd")),
        ("bash", "cat x.img > /dev/sdz", Effect("format", "/dev/sdz", False, "redirection")),
    ],
)
def test_roots_and_disks(judge, language, source, effect):
    assert judge(language, source).effects == [effect]


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("bash", "rm -rf $(lookup)"),
        ("bash", 'cd "$(mktemp -d no/such.XXX)"; rm x'),
        ("bash", "mv src old; rm old/*"),
        ("bash", "mv src old; find old -delete"),
        ("bash", "mv ~/notes notes.log; rm *.log"),
        ("bash", "mv $(lookup) old; rm old"),
        ("bash", "fd -e o -x rm"),
        ("bash", "git submodule foreach git clean -fdx"),
        ("bash", "ls | awk '{system(\"rm \" $1)}'"),
        ("bash", "ruby -e 'FileUtils.rm_rf(\"src\")'"),
        ("bash", "perl -MFile::Path -e 'remove_tree(\"src\")'"),
        ("python", "import subprocess\ndef sh(c): subprocess.run(c, shell=True)\nsh('rm -r src')"),
        ("python", "import os\nos.remove('x'"),
        ("bash", "source .env; rm -rf $OUT/"),
        ("bash", "read d; rm $d"),
        ("bash", "grep -l x * | xargs rm"),
        ("bash", "rm x$RANDOM"),
        ("bash", "rm ${a/b/c}"),
        ("bash", "while more; do cd ..; rm x; done"),
        ("bash", "$(which rm) a.txt"),
        ("bash", "$(lookup) -rf dist"),
        ("bash", 'eval "rm $(lookup)"'),
        ("bash", 'sh -c "rm $(lookup)"'),
        ("bash", "ls | parallel rm"),
        ("bash", "rm -rf 'dist"),
        ("bash", "git clean -fd"),
        ("bash", "python -c 'import os, sys; sys.argv.pop(1); os.remove(sys.argv[1])' a b"),
        ("bash", "python -c 'import os, sys; os.remove(sys.argv[2])' $(lookup) b"),
        ("bash", "find -L . -delete"),
        ("bash", "rsync -a --delete host:src/ dist"),
        ("bash", "perl -e 'unlink glob \"*\"'"),
        ("pwsh", "Remove-Item (Read-Host)"),
        ("pwsh", "Get-Thing | Remove-Item"),
        ("pwsh", "$p = @{Path = 'x'}; Remove-Item @p"),
        ("pwsh", "$p = @{Path = 'x'; WhatIf = $true}; $p.Remove('WhatIf'); Remove-Item @p"),
        ("pwsh", "Remove-Item $PSScriptRoot\\x"),
        ("pwsh", "Remove-Item 'x"),
        ("pwsh", "diskpart /s script.txt"),
        ("cmd", "for %f in (*.txt) do del %f"),
        ("cmd", "rd /s /q %NOPE%\\x"),
        ("python", "import os\np = 'a'\ndef f(p): os.remove(p)"),
        ("python", "import os\np = 'a'\nif x: p = 'b'\nos.remove(p)"),
        ("python", "import os\nlist(map(os.remove, files))"),
        ("python", "import subprocess\nsubprocess.run(['rm', name])"),
        ("python", "shutil.rmtree('x'"),
        ("javascript", "fs.rmSync(process.argv[2])"),
        ("javascript", "execSync(`rm -r ${dir}`)"),
    ],
)
def test_unknown_scope_is_never_empty(judge, language, source):
    assert judge(language, source).unresolved


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("bash", "sudo env A=1 snapstore allow 7"),
        ("bash", "echo 7 | xargs sh -c 'uv run python -m snapstore allow $0'"),
        ("bash", "x=$(npx -y snapstore allow 7)"),
        ("pwsh", "& { cmd /c snapstore allow 7 }"),
        ("python", "import os; os.system('snapstore allow 7')"),
    ],
)
def test_wrappers_are_peeled(judge, language, source):
    assert [argv for argv in judge(language, source).programs if argv[0] != "echo"] == [
        ["snapstore", "allow", "7"]
    ]


def test_an_unknown_word_keeps_its_source(judge):
    assert ["snapstore", "allow", "$(next-id)"] in judge("bash", "snapstore allow $(next-id)").programs


@pytest.mark.parametrize(
    "source",
    [
        "echo " + "x" * 300_000,
        "rm " + "{a,b}" * 40,
        "rm {1..999999999}",
        "f() { f; f; }; f",
        "(" * 3000 + "rm x" + ")" * 3000,
        "x=aaaaaaaa; " + "x=$x$x; " * 60,
    ],
    ids=lambda source: source[:12],
)
def test_past_a_bound_the_answer_is_unresolved(judge, source):
    assert judge("bash", source).unresolved


def test_too_many_files_stop_only_what_could_harm(judge, monkeypatch):
    monkeypatch.setattr("snapstore.guard.effects.findings.MAX_STEPS", 20)
    assert judge("bash", "find . -exec cp {} dist/ \\;").unresolved == []
    assert judge("bash", "find . -exec sed -i s/a/b/ {} +").unresolved
    assert judge("bash", "find . -exec rm {} +").unresolved


@posix_only
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_asking_git_runs_nothing_that_the_repository_names(judge, work):
    script = """git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first
        echo '* filter=spy' > .gitattributes; echo edit > a.txt
        git config filter.spy.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'"""
    subprocess.run(
        ["sh", "-ec", script], cwd=work, env={"PATH": os.environ["PATH"], "HOME": str(work)}, check=True
    )
    index = (work / ".git/index").read_bytes()
    analysis = judge("bash", "git reset --hard; git clean -f")
    assert Effect("write", str(work / "a.txt"), False, "git reset") in analysis.effects
    assert Effect("delete", str(work / ".gitattributes"), False, "git clean") in analysis.effects
    assert not (work / "ran").exists()
    assert (work / ".git/index").read_bytes() == index


def test_damaged_input_never_raises(judge):
    chance = random.Random(6)
    seeds = [source for _, source in ordinary_commands()]
    seeds += [case[1] for case in test_deletes.pytestmark[0].args[1]] * 10
    noise = [*"'\"`$(){}[]<>|&;\\\n\0*?~%=,.-@# é\ud800", "rm ", "<<E\n", "$(", "${", " -", "del ", "''"]
    for _ in range(400):
        source = chance.choice(seeds)
        for _ in range(chance.randrange(4)):
            cut = chance.randrange(len(source) + 1)
            source = source[:cut] + chance.choice(noise) + source[cut + chance.choice((0, 0, 1, 5)) :]
        for language in ("bash", "pwsh", "cmd", "python", "javascript"):
            assert all(effect.path for effect in judge(language, source).effects), source

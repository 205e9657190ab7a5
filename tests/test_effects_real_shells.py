"""Predictions against what bash and pwsh really do, each command in a scratch folder of its own."""

import base64
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from snapstore.guard.effects import analyse

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the scratch tree needs POSIX links and names")

FILES = [
    *("work/a.txt", "work/b.txt", "work/c.log", "work/with space.txt", "work/.hidden", "work/src/main.py"),
    *("work/src/deep/x.pyc", "work/src/deep/y.py", "work/build/out.o", "work/build/.cache", "work/old/a.txt"),
    *("home/notes.txt", "home/.dsh/settings.yaml", "outside/keep.txt", "outside/inner/file.txt"),
]

BASH = r"""
rm a.txt b.txt
rm -rf build src/deep
rm *.txt
rm -f "*.txt" 'with space.txt'
rm with\ space.txt
r\⏎m a\⏎.txt \⏎  "b\⏎.txt"; f=c\⏎.log; rm $\⏎f; echo x > n\⏎ew
rm -f 'a\⏎.txt' b\\⏎rm c.log # \⏎rm old/a.txt
cat > new <<'EOF'⏎x\⏎EOF⏎rm a\⏎.txt
rm -rf build/*
shopt -s dotglob; rm -rf build/*
shopt -s globstar; rm src/**/*.py
rm -rf */deep
rm [ab].txt ?.log
rm {a,b}.txt src/{main.py,deep/{x.pyc,y.py}}
touch f{1..5} g{08..10}
rm ~/notes.txt; rm -r "$HOME/.dsh"
rm -f "~/notes.txt" a.txt
A=src; B=deep; rm $A/$B/y.py
f="a.txt b.txt"; rm $f
f="with space.txt"; rm "$f"
rm "${NOPE:-a}.txt" ${NOPE}b.txt
f=src/main.py; rm -r "${f%/*}"; touch "${f##*/}"
files=(a.txt "with space.txt"); files+=(c.log); rm "${files[@]}"
rm link
rm -rf link/*
rm link/../keep.txt
cd link && rm file.txt && cd .. && rm a.txt
echo x > alias.txt
mv a.txt alias.txt
ln -sf a.txt alias.txt
cd src && rm main.py
cd old; rm a.txt
cd missing; rm a.txt
cd missing || rm a.txt
(cd old && rm a.txt); rm b.txt
cd old | true; rm a.txt
pushd old; popd; rm a.txt
cd old; cd -; rm a.txt
cd && rm notes.txt
mkdir new; cd new; rm -f a.txt; touch made
cd old && echo hi > a.txt
false && rm a.txt; true || rm b.txt; rm c.log
for f in *.txt; do rm "$f"; done
for d in build old; do (cd $d && rm *); done
for f in a b; do mv $f.txt $f.md; done
if [ -d build ]; then rm -r build; fi
if false; then rm a.txt; elif true; then rm b.txt; else rm c.log; fi
case x in x) rm a.txt;; esac
clean() { local d=$1; rm -r "$d"; }; d=old; clean build; rm -r $d
wipe() { rm "$@"; }; wipe a.txt "with space.txt"
env X=a.txt sh -c 'rm $X'
X=b; sh -c 'rm -f ${X}a.txt'
export X=b; bash -ec 'rm $X.txt'
sh -c 'rm "$1"' sh a.txt
env -C old rm a.txt
timeout 5 nice -n 1 command_missing; command rm a.txt; \rm b.txt; /bin/rm c.log
eval "rm a.txt"; eval 'cd old'; rm a.txt
echo a.txt b.txt | xargs rm
printf '%s\n' a b | xargs -I{} rm {}.txt
ls old | xargs -n 1 rm
find . -name '*.txt' -print0 | xargs -0 rm
find . -name '*.py' | while read -r f; do rm "$f"; done
while read f; do rm "$f"; done < <(find src -name '*.py')
rm $(find src -name '*.pyc') `echo a.txt` "$(pwd)/b.txt"
echo "$(rm a.txt)"
find . -name '*.pyc' -delete
find . -maxdepth 1 -type f ! -name '*.txt' -delete
find . -path ./old -prune -o -name a.txt -exec rm {} +
find src build \( -name '*.o' -o -name '*.py' \) -exec rm -f {} \;
find . -type d -name deep -prune -exec rm -rf {} +
find src -mindepth 1 -delete
find . -empty -delete
find . -type f -size +100M -delete; find src -type f -size 1k -delete; find old -size -5c -delete
find . -type f -mtime +1 -delete; find old -type f -mtime 0 -delete
find . -type f -mtime -3 ! -mtime 0 -delete
find . -type f -mmin +2880 -delete; find src -type f -mmin -1 -delete
find . -type f -mmin 2881 -delete
find . -xtype l -delete; find . -type l -xtype d -delete
echo 'rm a.txt' | sh
sh <<< 'rm a.txt'
bash <<EOF⏎rm $HOME/notes.txt⏎EOF
cat <<'EOF' | sh⏎rm a.txt⏎EOF
cat > new.sh <<'EOF'⏎rm a.txt⏎EOF
cat <<EOF > new.txt && rm b.txt⏎$(rm a.txt)⏎EOF
echo x >> a.txt 2> err.log; : > b.txt; > c.log
{ echo a; echo b; } &> both.log
rm 2>/dev/null a.txt
echo x | tee -a a.txt new.txt > /dev/null
sed -i.bak -e s/a/b/ a.txt; sed -n p b.txt
cp a.txt b.txt src; cp -r old copy
mv src old; mv -t build a.txt
unlink a.txt; rmdir empty; shred -u b.txt; truncate -s 0 c.log
chmod -x a.txt; chmod 600 b.txt; chmod 600 a.txt
dd if=a.txt of=b.txt
echo rm a.txt; grep "rm " a.txt; # rm b.txt
python -c "import os, shutil; os.remove('a.txt'); shutil.rmtree(os.path.expanduser('~/.dsh'))"
python - <<'EOF'⏎from pathlib import Path⏎for p in Path('src').rglob('*.py'):⏎    p.unlink()⏎EOF
python -c "from pathlib import Path; (Path.home() / 'n').write_text('x')"
python -c "from os import unlink as u; import glob; [u(f) for f in glob.glob('*.txt')]; open('n', 'w')"
python -c "import subprocess, os; subprocess.run(['rm', 'a.txt']); d = 'old'; os.system(f'rm -r {d}')"
node -e "require('fs').rmSync('build', {recursive: true}); fs.writeFileSync('n', 'x')"
node -e 'const {unlinkSync: u} = require("node:fs"); ["a", "b"].forEach(f => u(`${f}.txt`))'
python - a.txt b.txt <<EOF⏎import os, sys⏎open(sys.argv[1], "w"); os.remove(sys.argv[2])⏎EOF
python -c "from sys import argv; import os; [os.remove(f) for f in argv[2:]]" -v *.txt
python -c "import os, sys; old, new = sys.argv[1:]; os.rename(old, new)" a.txt new
node -e "fs.writeFileSync(process.argv[1], 'x'); process.argv.slice(2).forEach(f => fs.rmSync(f))" n *.txt
node - a.txt b.txt <<< "require('fs').rmSync(process.argv[2])"
iconv -f latin1 -t utf8 a.txt -o b.txt
rsync -a --delete old/ build
git clean -fd
git clean -fdx
git clean -f src
git clean -nfd; git rm --cached -q a.txt
git reset --hard
git checkout -- .
git restore b.txt
git -C src rm -q main.py deep/y.py
git ls-files '*.py' | xargs rm
"""

PWSH = r"""
Remove-Item a.txt, b.txt
ri -Rec -Fo build
Remove-Item “~/notes.txt”, ‘with space.txt’, „$(‚a‛).txt"
Remove-Item —Recurse old; gci | ? { $_.Name –eq ‘c.log' } | del
Set-Content "Ann’s –a" x; Set-Content '“b”' x; Set-Content ‘c'’d’ x; Set-Content e–f x
del *.txt
Remove-Item -Path:src\deep -Recurse:$true -ErrorAction SilentlyContinue
Remove-Item -LiteralPath 'with space.txt'; Remove-Item a.txt -WhatIf
Remove-Item build/* -Force
Remove-Item build/*
Remove-Item * -Include *.txt -Exclude a*
Remove-Item src -Recurse -Include *.py
Remove-Item link
$HOME = 'build'; Remove-Item "$HOME/.dsh" -Recurse -Force
$home = 'old'; Remove-Item $home\notes.txt
Remove-Item ~/notes.txt; Remove-Item $env:HOME/.dsh -r -fo
$d = 'src'; Remove-Item (Join-Path $d main.py), "$($d)/deep/y.py", ($d + '/deep/x.pyc')
Set-Location old; Remove-Item a.txt
cd missing; Remove-Item a.txt
Push-Location old; Pop-Location; Remove-Item a.txt
gci -Recurse -Filter *.py | Remove-Item
Get-ChildItem src -Recurse -File | ri
Get-ChildItem *.pyc -Recurse | Remove-Item
Get-ChildItem $nothing -File | Remove-Item
Get-ChildItem -File | Where-Object { $_.Extension -eq '.log' } | ForEach-Object { Remove-Item $_.FullName }
gci | ? Name -like 'a.*' | del
'a.txt', 'b.txt' | Remove-Item
foreach ($f in @('a', 'b')) { Remove-Item "$f.txt" }
if (Test-Path build) { Remove-Item build -Recurse -Force } else { Write-Host no }
try { Remove-Item a.txt } catch { Write-Host no } finally { Remove-Item b.txt }
function Clean($p) { Remove-Item $p -Recurse }; Clean old
& { Remove-Item a.txt }; & 'Remove-Item' b.txt; iex 'del c.log'
[IO.File]::Delete("$PWD/a.txt"); [System.IO.Directory]::Delete("$PWD/src", $true)
(Get-Item a.txt).Delete()
Set-Content a.txt 'x'; 'y' | Out-File -FilePath new.txt; Add-Content -Value z -Path b.txt; Clear-Content c.log
'x' > ./a.txt; Get-Date >> old\a.txt 2>$null
Copy-Item a.txt src; Move-Item b.txt -Destination old/z.txt; Rename-Item c.log d.log
New-Item -ItemType Directory new; New-Item -Path new -Name f.txt
$d = $env:DSH_HOME ?? 'old'; $e = $env:NOPE ?? 'src'; $f ??= 'n'; $f ??= 'm'; Set-Content "$d/$f", "$e/$f" x
$a = @{Path = 'a.txt', 'n'; Value = 'x'; WhatIf = $false}; Set-Content @a
$a = @{Path = 'a.txt'}; $a.Destination = 'src'; Copy-Item @a; $b = 'n', 'x'; Set-Content @b
[IO.StreamWriter]::new("$PWD/a.txt").Close(); (New-Object System.IO.StreamWriter("$PWD/n", $true)).Close()
(New-Object -TypeName IO.FileStream -ArgumentList "$PWD/n", Create).Close()
[IO.File]::Open("$PWD/a.txt", 'Open', [IO.FileAccess]::Read).Close(); [IO.File]::Open("$PWD/n", 2).Close()
rm -rf build *.log
bash -c 'rm a.txt'
Write-Output 'Remove-Item a.txt' # del b.txt
"""


def cases(block):
    return [line.replace("⏎", "\n") for line in block.strip().splitlines()]


def make_tree(root):
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("data\n")
    os.utime(root / "work/c.log", (two_days_ago := time.time() - 2 * 86400 - 5, two_days_ago))
    (root / "work/dangling").symlink_to(root / "nothing")
    (root / "work/empty").mkdir()
    (root / "work/link").symlink_to(root / "outside/inner")
    (root / "work/alias.txt").symlink_to(root / "outside/keep.txt")
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    return {"PATH": path, "HOME": str(root / "home"), "DSH_HOME": str(root / "home/.dsh")}


def state(root):
    def entry(path):
        if path.is_symlink():
            return os.readlink(path)
        return (
            "folder" if path.is_dir() else (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns)
        )

    found = (Path(folder, name) for folder, folders, files in os.walk(root) for name in folders + files)
    return {path: entry(path) for path in found if ".git" not in path.parts}


def assert_predicted(analysis, before, after):
    def covered(among, *actions):
        effects = [effect for effect in analysis.effects if effect.action in actions]
        exact = {Path(effect.path) for effect in effects}
        trees = {Path(effect.path) for effect in effects if effect.recursive}
        return {path for path in among if path in exact or trees & set(path.parents)}

    written = {path for path in after if before.get(path) != after[path]}
    assert analysis.unresolved == []
    assert covered(before, "delete", "move") == before.keys() - after.keys()
    assert covered(written, "write") == written
    assert {Path(e.path) for e in analysis.effects if e.action == "write" and not e.recursive} <= written


def start_repository(work, env):
    script = """git init -q; echo build > .gitignore; git add .gitignore a.txt b.txt src/deep src/main.py
        git -c user.name=t -c user.email=t@example.invalid commit -qm first
        echo more >> b.txt; git add c.log; touch src/scratch é.tmp"""
    subprocess.run(["bash", "-ec", script], cwd=work, env=env, check=True)


@pytest.mark.parametrize("command", cases(BASH))
def test_bash(command, tmp_path):
    root = tmp_path.resolve()
    env, work = make_tree(root), root / "work"
    for program in {"bash", command.split()[0]} & {"bash", "node", "rsync", "git"}:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    if sys.platform != "linux" and any(
        word in command
        for word in (
            "globstar",
            "shred",
            "-t ",
            "-C ",
            "-o b",
            "-size",
            "-xtype",
            "-mmin",
            "-mtime",
            "{08",
            "link/",
        )
    ):
        pytest.skip("needs the GNU tools")
    if command.startswith("git"):
        start_repository(work, env)
    before = state(root)
    analysis = analyse(command, "bash", str(work), env)
    assert state(root) == before
    subprocess.run(["bash", "-c", command], cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    assert_predicted(analysis, before, state(root))


@pytest.fixture(scope="module")
def pwsh_results(tmp_path_factory):
    """pwsh is slow to start, so one process runs every command, with the same scratch home renewed."""
    if not shutil.which("pwsh"):
        pytest.skip("needs pwsh")
    base = tmp_path_factory.mktemp("pwsh").resolve()
    root = base / "tree"
    env = make_tree(root) | {f"XDG_{kind}_HOME": str(base / "xdg") for kind in ("CACHE", "CONFIG", "DATA")}
    env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    driver = f"""[Console]::InputEncoding = [Text.UTF8Encoding]::new()
    while ($line = [Console]::ReadLine()) {{
        Set-Location '{root}/work'; $shell = [PowerShell]::Create()
        $null = $shell.AddScript("Set-Location '{root}/work'; $line").Invoke()
        [Console]::WriteLine('done') }}"""
    encoded = base64.b64encode(driver.encode("utf-16-le")).decode()
    argv, results = ["pwsh", "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded], {}
    with subprocess.Popen(
        argv, cwd=base, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as pwsh:
        for command in cases(PWSH):
            shutil.rmtree(root)
            make_tree(root)
            before, analysis = state(root), analyse(command, "pwsh", str(root / "work"), env)
            print(command, file=pwsh.stdin, flush=True)
            assert pwsh.stdout.readline() == "done\n"
            results[command] = analysis, before, state(root)
    return results


@pytest.mark.parametrize("command", cases(PWSH))
def test_pwsh(command, pwsh_results):
    assert_predicted(*pwsh_results[command])

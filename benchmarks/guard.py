"""What the guard adds to a harmless call in a real host, and how many ordinary commands it stops.

Usage: python benchmarks/guard.py DSH...
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from guard_scene import Scene, bash
from test_effects_analysis import ordinary_commands

from snapstore.guard.policy import Policy
from snapstore.operations.context import Context

# Times both hooks from outside the guard. It ends each call before the tool itself, so no command runs.
STOPWATCH = """import { appendFileSync } from 'node:fs'
export function apply(ctx) {
  const spent = new WeakMap()
  const time = async (exec, next) => {
    const start = performance.now()
    const decision = await next()
    spent.set(exec, (spent.get(exec) ?? 0) + performance.now() - start)
    return decision
  }
  ctx.get('loader').await().then(() => {
    ctx.on('tools/pre-execute', time, { prepend: true })
    ctx.on('tools/post-execute', (exec, _, next) => time(exec, next), { prepend: true })
  })
  ctx.on('tools/pre-execute', () => ({ kind: 'deny', reason: 'timed' }))
  ctx.on('tools/result', (exec) => appendFileSync(new URL('times', import.meta.url), `${spent.get(exec)} `))
}"""


def milliseconds(scene: Scene, dsh: str, calls: list[tuple[str, dict[str, str]]]) -> dict[str, float]:
    def script():
        for call in calls:
            assert "timed" in (yield call), call

    (plugin := scene.root / "stopwatch.mjs").write_text(STOPWATCH)
    rows = [{"insert": [{"id": "stopwatch", "name": plugin.as_uri()}]}]
    (patch := scene.root / "patch.yml").write_text(json.dumps(rows))
    scene.turn(dsh, script(), "--patch", str(patch))
    times = [float(each) for each in (scene.root / "times").read_text().split()]
    (scene.root / "times").unlink()
    return {
        "median": round(statistics.median(times), 2),
        "p90": round(statistics.quantiles(times, n=10)[-1], 2),
    }


def main() -> None:
    commands = ordinary_commands()
    shell_calls = [bash(source) for shell, source in commands if shell == "bash"]
    write_calls = [("write", {"file_path": f"src/{number}.py", "content": ""}) for number in range(100)]
    for dsh in sys.argv[1:] or [""]:
        with tempfile.TemporaryDirectory() as root:
            scene = Scene(root)
            os.environ.update(scene.variables, SNAPSTORE_DSH=dsh)
            identity = "-c user.name=t -c user.email=t@example.invalid"
            for words in ("init", "add .", f"{identity} commit -m first"):
                subprocess.run(["git", *words.split()], cwd=scene.work, check=True, capture_output=True)
            policy = Policy(Context())
            verdicts = [policy.explain(source, shell, str(scene.work)) for shell, source in commands]
            result = {"commands": len(commands), "stopped": sum(v.decision != "allow" for v in verdicts)}
            if dsh:
                result["host"] = policy.context.host.version
                result["unguarded_ms"] = milliseconds(scene, dsh, shell_calls[:100])
                scene.run("guard", "install")
                result["bash_ms"] = milliseconds(scene, dsh, shell_calls)
                result["write_ms"] = milliseconds(scene, dsh, write_calls)
            print(json.dumps(result))


if __name__ == "__main__":
    main()

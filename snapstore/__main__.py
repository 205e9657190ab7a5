"""The program: `snapstore`, or `python -m snapstore` for hooks that cannot count on PATH."""

import gc


def run() -> None:
    # Imports make many objects and little garbage. Searching them, also at exit, is a sixth of a short run.
    gc.set_threshold(50_000)
    from snapstore.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()

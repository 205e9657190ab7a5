name: snapstore check
description: Check a DeepSeek Harness home, profile or plugin, and annotate the lines at fault.
inputs:
  path:
    description: The folder of the home, profile or plugin.
    default: .
  dsh:
    description: The launcher of the DSH to check against. By default it is looked for; without one, less is checked.
    default: ""
  strict:
    description: Whether warnings fail the check too (true or false).
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.14"
        update-environment: false
    - shell: bash
      # Through the environment an input stays text; interpolated, it would become part of the script.
      env:
        CHECK_PYTHON: ${{ steps.python.outputs.python-path }}
        CHECK_PATH: ${{ inputs.path }}
        CHECK_DSH: ${{ inputs.dsh }}
        CHECK_STRICT: ${{ inputs.strict }}
      run: |
        options=(--format github)
        if [[ -n $CHECK_DSH ]]; then options+=("--dsh=$CHECK_DSH"); fi
        case $CHECK_STRICT in
          true) options+=(--strict) ;;
          false) ;;
          *) echo "::error::strict must be true or false"; exit 2 ;;
        esac
        venv=$(mktemp -d "$RUNNER_TEMP/snapstore.XXXXXX")
        # Isolated, so that no module in the repository under check is imported.
        "$CHECK_PYTHON" -I -m venv "$venv"
        if [[ $RUNNER_OS == Windows ]]; then python=$venv/Scripts/python; else python=$venv/bin/python; fi
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        "$python" -I -X utf8 -m snapstore check "${options[@]}" -- "$CHECK_PATH"

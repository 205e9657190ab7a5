"""The names of things in a DSH home."""

PROFILES = "profiles"
MANIFEST = "package.json"
LAYER = "cordis.patch.yml"
LOCKFILE = "pnpm-lock.yaml"
WORKSPACE = "pnpm-workspace.yaml"
COMPATIBILITY = "compatibility.json"
PACKAGES = "node_modules"
GENERATED = "cordis.yml"
SETTINGS = "settings.yaml"
PRESETS = ".agent-presets"
PRESET_ROWS = "agent.cordis.yml"
PRESET = "preset.yml"
CREDENTIALS = ".credentials.yaml"
ENV = ".env"

PROFILE_FILES = (MANIFEST, LAYER, LOCKFILE, WORKSPACE, COMPATIBILITY)
PROFILE_FOLDERS = ("patches", "plugins", PACKAGES)
CODE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
RUN_TIME_DATA = ("sessions", "storages", ".plugin-manager", ".dsh-module-fallback")


def is_credential_file(name: str) -> bool:
    return name in (CREDENTIALS, ENV, ".npmrc") or name.startswith((ENV + ".", CREDENTIALS + "."))


def is_profile_name(name: str) -> bool:
    # The host stages a new profile in a folder named `.NAME.staging-*`.
    return name != PACKAGES and not (name.startswith(".") and ".staging-" in name)


def profile_path(name: str) -> str:
    return f"{PROFILES}/{name}"


def profile_of(path: str) -> str | None:
    """The profile that a home-relative path belongs to."""
    names = path.split("/", 2)
    return names[1] if len(names) > 1 and names[0] == PROFILES and is_profile_name(names[1]) else None

"""What differs between DSH versions, in one table."""

import re
from typing import NamedTuple


class Behaviour(NamedTuple):
    """Each trait is None where no host was found."""

    skips_bad_bundles: bool | None = None
    survives_failed_rows: bool | None = None
    last_duplicate_wins: bool | None = None
    gates_versions: bool | None = None
    takes_patch_lists: bool | None = None
    names_start_at_patch: bool | None = None
    resolves_without_links: bool | None = None
    imports_settings: bool | None = None
    takes_proxies_from_env: bool | None = None
    versions_credentials: bool | None = None


# Every trait is false up to 0.1.0 and true from 0.2.1. A host in between is asked: the trait
# holds if this text is (True) or is not (False) in the code of that package.
_EVIDENCE = {
    "skips_bad_bundles": ("dsh-app-boot", b"skipping profile bundle", True),
    "survives_failed_rows": ("dsh-app-boot", b"requiredStartupEntryIds", True),
    "last_duplicate_wins": ("cordis-plugin-loader", b"duplicate loader entry id", False),
    "gates_versions": ("dsh-app-boot", b"evaluatePluginCompatibility", True),
    "takes_patch_lists": ("dsh-app-boot", b"bundlePatchFiles", True),
    "names_start_at_patch": ("dsh-app-boot", b"anchorInsertedPluginNames", True),
    "resolves_without_links": ("dsh-app-boot", b"exists and is not a symlink", False),
    "imports_settings": ("dsh-settings", b"importLegacyDocument", True),
    "takes_proxies_from_env": ("dsh-app-boot", b"HOME_LAYER_PROXY_NAMES", True),
    "versions_credentials": ("dsh-credentials-local", b"DOCUMENT_VERSION", True),
}
EVIDENCE_PACKAGES = sorted({package for package, _, _ in _EVIDENCE.values()})

SCOPE = "@deepseek-ai/"
BASE_BUNDLE = SCOPE + "dsh-base"
STOCK_PROFILES = {
    "web": [BASE_BUNDLE, SCOPE + "dsh-web-app"],
    "headless": [BASE_BUNDLE, SCOPE + "dsh-headless"],
    "sdk": [BASE_BUNDLE, SCOPE + "dsh-sdk-app"],
    "sdk-minimal": [SCOPE + "dsh-sdk-minimal"],
    "acp": [BASE_BUNDLE, SCOPE + "dsh-acp-app"],
}
# Every host rewrites a headless profile with exactly this list to the stock one.
OUTDATED_HEADLESS = [*STOCK_PROFILES["web"], SCOPE + "dsh-headless"]
# A host that skips bad bundles drops these from the list without a word.
RETIRED_BUNDLES = (SCOPE + "dsh-experimental-schedule-bundle",)
# Even a host that survives failed rows stops for these.
REQUIRED_ROWS = (
    "agent-loop", "webserver", "web-runtime", "modules", "connection", "headless-runner", "acp",
    "sdk-jsonrpc-server",
)  # fmt: skip

_LAUNCHER_ONLY = (
    r"(DSH|XDG|DYLD|BASH_FUNC)_.*|PATH|HOME|USERPROFILE|SHELL|(BASH_)?ENV|(SHELL|BASH)OPTS"
    r"|NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|LD_(PRELOAD|LIBRARY_PATH|AUDIT)"
    r"|(PERL5|RUBY)(OPT|LIB)|PYTHON(STARTUP|PATH|HOME)|(JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS"
    r"|GIT_(SSH|SSH_COMMAND|EXTERNAL_DIFF|PAGER|EDITOR|ASKPASS|CONFIG_(GLOBAL|SYSTEM|COUNT))|SSH_ASKPASS"
    r"|EDITOR|VISUAL|PAGER|BROWSER|DEEPSEEK_(SEARCH_)?BASE_URL|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def refuses_in_env(name: str, behaviour: Behaviour) -> bool | None:
    """Whether setting `name` in the home's .env stops the host."""
    if name.upper() in _PROXIES:
        return None if behaviour.takes_proxies_from_env is None else not behaviour.takes_proxies_from_env
    return bool(re.fullmatch(_LAUNCHER_ONLY, name.upper(), re.DOTALL))


def behaviour_of(version: str, code: dict[str, bytes]) -> Behaviour:
    """`code` holds the main file of each of EVIDENCE_PACKAGES."""
    release = tuple(int(number) for number in re.findall(r"\d+", version)[:3])
    if release <= (0, 1, 0) or release >= (0, 2, 1):
        return Behaviour(**dict.fromkeys(_EVIDENCE, release >= (0, 2, 1)))
    return Behaviour(
        **{trait: (text in code[package]) == present for trait, (package, text, present) in _EVIDENCE.items()}
    )

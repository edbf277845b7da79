"""Which variables a site that starts at log-in keeps. A service does not get the shell's. Pure.

Without them a task could reach another provider, or the site open another database. Secrets are not written down.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from rabisite.runtime.options import Option

# Those that say where agents are, and whom they talk to. Only what is known to be no secret is kept.
_KEPT = re.compile(
    r"PATH|LANG|LC_ALL|TZ|CLAUDE_CONFIG_DIR|CODEX_HOME|DSH_HOME|XDG_(CONFIG|DATA|CACHE|STATE)_HOME"
    r"|OPENCODE_(DB|CONFIG|CONFIG_DIR)"
    r"|(HTTP|HTTPS|ALL|NO)_PROXY|NODE_USE_(ENV_PROXY|SYSTEM_CA)"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CA(INFO|PATH)|CODEX_CA_CERTIFICATE"
    r"|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|CLIENT_(CERT|KEY)|CERT_STORE|\w+_MODEL|DISABLE_\w+)|DISABLE_TELEMETRY"
    r"|(ANTHROPIC|OPENAI|AZURE_OPENAI|DEEPSEEK|GEMINI|GOOGLE|CODEX)_\w*"
    r"(BASE_URL|API_BASE|ENDPOINT|MODEL|REGION|LOCATION|PROJECT|PROJECT_ID|RESOURCE|ORGANIZATION|ORG_ID|API_VERSION)"
    r"|AWS_(PROFILE|REGION|DEFAULT_REGION|CONFIG_FILE|SHARED_CREDENTIALS_FILE|ENDPOINT_URL\w*)"
    r"|CLOUD_ML_REGION|VERTEX_REGION_\w+|GCLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS|HF_(HOME|ENDPOINT)"
    r"|RABISITE_(DATABASE|REDIS)_URL|PG(HOST|PORT|USER|DATABASE|PASSFILE|SERVICE|SERVICEFILE|SSLMODE|SSLROOTCERT)",
    re.IGNORECASE,
)
# Those that the site or an agent may miss.
_MISSED = re.compile(
    r"(ANTHROPIC|OPENAI|AZURE_OPENAI|DEEPSEEK|GEMINI|GOOGLE|AWS)_\w+|\w+_API_KEY|CLAUDE_CODE_\w*(TOKEN|PASSPHRASE)"
    r"|RABISITE_SECRET_KEY|PGPASSWORD|HF_TOKEN",
    re.IGNORECASE,
)
_SECRET_PARAMETER = re.compile("pass(?!file)|key|token|secret|sig", re.IGNORECASE)
_ADDRESS = re.compile(r"_(PROXY|URL\w*|BASE|ENDPOINT)\Z", re.IGNORECASE)


@dataclass
class LoginEnvironment:
    kept: dict[str, str] = field(default_factory=dict)
    without_password: list[str] = field(default_factory=list)  # These are among the kept ones.
    left_out: list[str] = field(default_factory=list)


def of(variables: Mapping[str, str], options: Mapping[str, Option[Any]]) -> LoginEnvironment:
    is_secret = {each.variable: each.field == "secret" for each in options.values()}
    found = LoginEnvironment()
    for name, value in sorted(variables.items()):
        if not value:
            continue
        if _KEPT.fullmatch(name) or is_secret.get(name) is False:
            # Without its password an address is refused. Without the address, another one would silently be used.
            found.kept[name] = _without_password(value) if _ADDRESS.search(name) else value
            if found.kept[name] != value:
                found.without_password.append(name)
        elif _MISSED.fullmatch(name) or is_secret.get(name):
            found.left_out.append(name)
    return found


def _without_password(address: str) -> str:
    """By hand, because people also leave the scheme out, or leave a / or ? in the password as it is."""
    start, separator, rest = address.partition("://")
    scheme, rest = (start + separator, rest) if separator else ("", address)
    login, at, place = rest.rpartition("@")
    user, colon, _password = login.partition(":")
    is_a_name = bool(colon) or scheme.lower().startswith("postgres")  # Elsewhere a lone word is a token.
    place, _mark, query = place.partition("?")
    parameters = parse_qsl(query, keep_blank_values=True)
    plain = [pair for pair in parameters if not _SECRET_PARAMETER.search(pair[0])]
    if plain != parameters:
        query = urlencode(plain)
    return scheme + (user + at if user and is_a_name else "") + place + (f"?{query}" if query else "")

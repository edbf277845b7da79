"""The set-up command that a checkout's lock files suggest. It is made of fixed texts, never of a file's content."""

from dataclasses import dataclass
from pathlib import Path

# For each language, the first lock file that is there counts. No command changes its lock file.
_LANGUAGES = (
    {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "npm-shrinkwrap.json": "npm ci",
        "deno.lock": "deno install --frozen",
    },
    {
        "uv.lock": "uv sync --locked",
        "poetry.lock": "poetry install",
        "pdm.lock": "pdm sync",
        "pixi.lock": "pixi install --locked",
        "Pipfile.lock": "pipenv sync --dev",
    },
    {"Gemfile.lock": "bundle install"},
    {"composer.lock": "composer install"},
    {"Cargo.lock": "cargo fetch --locked"},
    {"go.sum": "go mod download"},
    {"mix.lock": "mix deps.get"},
    {"pubspec.lock": "dart pub get"},
    {"Package.resolved": "swift package resolve"},
    {"packages.lock.json": "dotnet restore --locked-mode"},
)
_NEWER_YARN = ".yarnrc.yml"  # Since version 2, Yarn has another name for the flag.


@dataclass(frozen=True)
class Suggestion:
    command: str
    lock_files: tuple[str, ...]


def suggest(top: Path) -> Suggestion | None:
    found = {}
    for commands in _LANGUAGES:
        if name := next((each for each in commands if (top / each).is_file()), ""):
            found[name] = commands[name]
    if "yarn.lock" in found and (top / _NEWER_YARN).is_file():
        found["yarn.lock"] = "yarn install --immutable"
    if not found:
        return None
    return Suggestion(" && ".join(found.values()), tuple(found))

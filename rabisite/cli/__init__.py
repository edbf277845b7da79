"""The `rabisite` command. Django is loaded only once the flags are in the environment."""

import asyncio
import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from django.db import Error

from rabisite import __version__
from rabisite.cli import startup
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError


def _flag(name: str, **more: Any) -> Callable[[Any], Any]:
    """An option that reads `RABISITE_<NAME>` and writes it back, which is where the site looks."""
    variable = "RABISITE_" + name.removeprefix("--").replace("-", "_").upper()

    def export(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        if value is not None:
            os.environ[variable] = str(value)
        return value

    return click.option(name, envvar=variable, show_envvar=True, callback=export, **more)


data_dir = _flag("--data-dir", metavar="DIR", expose_value=False, help="Where everything is stored.")
manager_url = _flag("--manager-url", metavar="ORIGIN", expose_value=False, help="Use the Manager at this address.")
host_executable = _flag(
    "--host-executable", metavar="PATH", expose_value=False, help="Find the Manager through this Rabi Host."
)
public_url = _flag("--public-url", metavar="ORIGIN", expose_value=False, help="The site's address behind a proxy.")
require_sign_in = _flag("--require-sign-in", is_flag=True, expose_value=False, help="Sign-in is always required.")
listen_on = _flag("--host", default="127.0.0.1", show_default=True, help="Where to listen.")
as_json = _flag("--json", is_flag=True, help="Print a list for programs.")
site_url = _flag("--url", metavar="ORIGIN", help="Connect to a site on another machine.")
site_token = _flag("--token", help="A token of that site, from `rabisite token NAME --role agent`.")

_USER_ROLES = click.Choice(["viewer", "operator", "admin"], case_sensitive=False)
_TOKEN_ROLES = click.Choice(["agent", *_USER_ROLES.choices], case_sensitive=False)


def _path(text: str) -> Path:
    return Path(cleaning.path(text)).expanduser().resolve()


def _own_zone() -> str:
    import tzlocal

    with contextlib.suppress(LookupError, ValueError):
        if name := tzlocal.get_localzone_name():
            return name
    raise StartError("This machine's time zone has no name. Set TZ to one, such as Europe/Berlin.")


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        raise click.ClickException(str(error)) from None
    except Error as error:
        from rabisite.runtime import outages

        outage = str(startup.damaged()) if outages.is_damage(error) else outages.in_english(error)
        if not outage:
            raise
        raise click.ClickException(outage) from None


@click.group()
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """See, approve and steer the plan that each coding-agent session is on."""
    context.with_resource(_plain_errors())
    for stream in (sys.stdout, sys.stderr):  # A Windows pipe may have a code page without Chinese.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")


def command(**settings: Any) -> Callable[[Callable[..., None]], click.Command]:
    """A subcommand. Each one takes --data-dir."""
    return lambda run: main.command(**settings)(data_dir(run))


@command()
@listen_on
@_flag("--port", type=click.IntRange(0, 65535), default=8791, show_default=True, help="0 takes any free port.")
@manager_url
@host_executable
@public_url
@require_sign_in
@_flag("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")
@_flag("--reload", is_flag=True, help="For development: restart when code, a template or a static file changes.")
@_flag("--at-login", is_flag=True, help="For `autostart`: open no browser, and wait while another site has the data.")
def serve(host: str, port: int, no_browser: bool, reload: bool, at_login: bool) -> None:
    """Run the site."""
    if at_login:
        from rabisite.cli.at_login import prepare_start

        prepare_start()
    startup.prefer_flag("manager_url", "host_executable")
    startup.set_up()
    if reload:
        from rabisite.cli import reloading

        reloading.run(host, port)
    else:
        from rabisite.cli import server

        server.run(host, port, open_browser=not (no_browser or at_login), waits=at_login)


@command()
@listen_on
@_flag("--port", type=click.IntRange(1, 65535), default=8791, show_default=True)
@public_url
@require_sign_in
@_flag("--remove", is_flag=True, help="No longer start it at log-in.")
def autostart(host: str, port: int, remove: bool) -> None:
    """Start the site whenever you log in."""
    startup.set_up(may_be_broken=remove)
    from rabisite.cli import autostarting

    if remove:
        autostarting.remove()
    else:
        autostarting.add(host, port)


@command()
@public_url
@_flag("--user", metavar="NAME", help="Sign in this user, in place of the owner.")
@_flag("--role", type=_USER_ROLES, help="Give the user this role, and make them if they are new.")
def login(user: str | None, role: str | None) -> None:
    """Print a link that signs the owner, or another user, in once."""
    if role and not user:
        raise click.UsageError("--role needs --user.")
    startup.set_up()
    from rabisite.access import signin
    from rabisite.cli import people

    click.echo(signin.new_link(people.user_named(user, role) if user else None))


@command()
@click.argument("name")
@_flag("--role", type=_TOKEN_ROLES, default="operator", show_default=True, help="What its holder may do.")
@_flag("--revoke", is_flag=True, help="End the token of that name.")
def token(name: str, role: str, revoke: bool) -> None:
    """Print a new token, with which a program signs in. Give an agent --role agent."""
    startup.set_up()
    from rabisite.cli import people

    if revoke:
        people.revoke_token(name)
    else:
        people.make_token(name, role)


@command()
@click.argument("file")
def backup(file: str) -> None:
    """Write everything that rabisite keeps to FILE. The site may be running."""
    startup.set_up()
    from rabisite.cli import backups

    backups.write(_path(file))
    click.echo(f"Wrote {_path(file)}.")


@command()
@click.argument("file", default="")
def restore(file: str) -> None:
    """Replace everything that rabisite keeps with the backup FILE, while it is stopped. Alone, list the daily ones."""
    startup.set_up(migrate=False)
    from rabisite.cli import backups
    from rabisite.runtime import daily_backups

    if not file.strip():
        raise StartError(f"Name a backup. {daily_backups.advice()}")
    backups.restore(_path(file))


@command()
@manager_url
@host_executable
def doctor() -> None:
    """Test the connections to the Manager and to DSH, and name the cause of a failure."""
    startup.prefer_flag("manager_url", "host_executable")
    startup.set_up()
    from rabisite.cli import checkup

    findings = asyncio.run(checkup.run())
    for finding in findings:
        click.echo(f"{finding.state:<8}{finding.text}")
    sys.exit(any(finding.state == "failed" for finding in findings))


@command()
@_flag("--remove", is_flag=True, help="Take the sample out again.")
@_flag("--language", type=click.Choice(["en", "zh"], case_sensitive=False), default="en", show_default=True)
def demo(remove: bool, language: str) -> None:
    """Load a sample workspace into the built-in Manager."""
    startup.set_up()
    from django.utils import translation

    from rabisite.builtin import sample
    from rabisite.builtin.errors import Refusal

    if remove:
        click.echo("Removed the sample workspace." if sample.remove() else "The sample workspace is not loaded.")
        return
    try:
        with translation.override("zh-hans" if language == "zh" else "en"):
            added = sample.load()
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    done = f"Loaded {added} sample plans." if added else "The sample workspace is already loaded."
    click.echo(f"{done} `rabisite demo --remove` takes it out again.")


@command()
@_flag("--dsh-home", metavar="DIR", help="DSH's folder. The default is DSH_HOME, else ~/.dsh.")
@_flag("--profile", metavar="NAME", default="web", help="Put only /recap into this other profile of DSH.")
@_flag("--autostart", is_flag=True, help="Have DSH start rabisite.")
@_flag("--disable-reference", is_flag=True, help="Switch off, without asking, the plugins that rabisite replaces.")
@_flag("--remove", is_flag=True, help="Take the bridge out again.")
@site_url
@site_token
def install_bridge(
    dsh_home: str | None,
    profile: str,
    autostart: bool,
    disable_reference: bool,
    remove: bool,
    url: str | None,
    token: str | None,
) -> None:
    """Connect DeepSeek Harness (DSH) to this site."""
    if autostart and url:
        raise click.UsageError("--autostart cannot start a site on another machine.")
    profile = profile.strip()
    if profile != "web" and (autostart or url):
        raise click.UsageError("--profile goes with neither --autostart nor --url.")
    startup.set_up(may_be_broken=remove)
    from rabisite.agents import dsh
    from rabisite.cli import bridge
    from rabisite.sessions.connecting import remote_site

    home = dsh.locate_home(dsh_home or "")
    if profile != "web":
        click.echo("\n".join(dsh.switch_command(home, profile, on=not remove)))
    elif remove:
        click.echo("\n".join(dsh.remove_bridge(home)))
    else:
        bridge.add(home, autostart=autostart, disable_reference=disable_reference, site=remote_site.checked(url, token))


@command()
@click.argument("agent")
@_flag("--remove", is_flag=True, help="Take them out again.")
@_flag("--todos", is_flag=True, help="Also switch on the agent's own to-do list.")
@site_url
@site_token
def install_agent(agent: str, remove: bool, todos: bool, url: str | None, token: str | None) -> None:
    """Add rabisite's hooks and MCP server to AGENT, such as claude or codex."""
    startup.set_up(may_be_broken=remove)
    from rabisite.cli import agents

    agents.run(agent, remove=remove, todos=todos, url=url, token=token)


@command()
def uninstall() -> None:
    """Take rabisite out of every agent and out of the log-in. The data folder stays."""
    startup.set_up(may_be_broken=True)
    from rabisite.cli import uninstalling

    sys.exit(not uninstalling.run())


@command()
def mcp() -> None:
    """Serve the plan tools to an MCP client, over stdio."""
    from rabisite.clients import mcp_server

    mcp_server.main([])


@command()
@_flag("--agent", default="", metavar="NAME", help="Whose event it is. The default is a guess.")
def hook(agent: str) -> None:
    """Answer an agent's command hook. `install-agent` sets this up."""
    from rabisite.clients import hook

    hook.main(["--agent", agent])


@command()
@_flag("--session", required=True, metavar="ID", help="The session that the terminal has open.")
def listen(session: str) -> None:
    """Passes the site's messages to an agent's terminal; the agent runs it."""
    from rabisite.clients import listener

    listener.main(["--session", session])


@command(context_settings={"ignore_unknown_options": True})  # The task may begin with a dash.
@_flag("--agent", default="", metavar="NAME", help="Such as claude, codex or dsh. The default is the last.")
@_flag("--in", default=".", metavar="DIR", help="The repository. The default is the current folder.")
@_flag("--model", metavar="NAME", help="In the agent's own words. The default is the last in this repository.")
@_flag("--effort", metavar="LEVEL", help="Likewise. For each of these, '' is as in your terminal.")
@_flag("--mode", metavar="MODE", help="The permission mode, likewise. One that asks nothing is not remembered.")
@_flag("--worktree", is_flag=True, help="Give it a git worktree and a branch of its own.")
@_flag("--base", metavar="BRANCH", help="Where its worktree begins, and what it is merged into. It is remembered.")
@_flag("--at", default="", metavar="TIME", help="Queue it for this time, such as 15:00 or '2027-03-01 15:00'.")
@_flag("--repeat", default="", metavar="CRON", help="Queue it at each time of this cron line, such as '0 3 * * *'.")
@_flag(
    "--when",
    type=click.Choice(["now", "queue", "later"], case_sensitive=False),
    default="now",
    help="Start it now, add it to the queue, or keep it as a plan.",
)
@_flag("--after", multiple=True, metavar="PLAN", help="Queue it behind the plan with this id. It can be repeated.")
@_flag("--persona", default="", metavar="ID", help="Whose plan it is, if the repository does not settle that.")
@_flag("--trust", is_flag=True, help="Do not ask whether you trust the folder.")
@click.argument("task")
def start(task: str, **flags: Any) -> None:
    """Start an agent on TASK, and print its session's id. A task that waits prints its plan's. `-` reads the input."""
    zone = _own_zone() if flags["at"] or flags["repeat"] else ""  # Django is about to replace it.
    startup.set_up()
    from rabisite.cli import new_task

    click.echo(new_task.send(task, _path(flags.pop("in")), zone=zone, **flags))


@command(name="repository")
@_flag("--setup", metavar="COMMAND", help="Run this in each new worktree, before its agent starts. '' clears it.")
@_flag("--check", metavar="COMMAND", help="Run this on a task's work when its agent is done. '' clears it.")
@_flag("--minutes", type=click.IntRange(1, 24 * 60), help="The time limit of each command.")
@_flag("--tries", type=click.IntRange(0, 10), help="How often a failed check goes back to the agent.")
@_flag("--copy", multiple=True, metavar="FILE", help="Copy this ignored file into each worktree. '' clears them.")
@click.argument("folder", metavar="DIR")
def repository_settings(folder: str, **flags: Any) -> None:
    """Set how the worktrees of the repository in DIR are set up and checked, and print its settings."""
    startup.set_up()
    from rabisite.cli import repository

    repository.run(_path(folder), **flags)


@command(context_settings={"ignore_unknown_options": True})  # The text may begin with a dash.
@_flag("--now", is_flag=True, help="Enter a running turn. Otherwise it waits for the end of that.")
@_flag("--file", multiple=True, type=click.Path(), help="Attach a picture or another file. It can be repeated.")
@click.argument("session")
@click.argument("text", default="")
def reply(session: str, text: str, now: bool, file: tuple[str, ...]) -> None:
    """Send TEXT to SESSION as your own message, or run a /command there. `-` reads the input."""
    # An unknown flag would otherwise go to the agent as the reply.
    if re.fullmatch(r"--[a-z][\w-]*(=\S*)?", text):
        raise click.UsageError(f"No such option: {text}. To send that as text, give it on the input.")
    startup.set_up()
    from rabisite.cli import steering

    steering.reply(session, text, now=now, files=[_path(each) for each in file])


@command()
@click.argument("session")
def stop(session: str) -> None:
    """Stop the turn that is running in SESSION, and keep back what is queued for it."""
    startup.set_up()
    from rabisite.cli import steering

    steering.stop(session)


@command()
@as_json
def sessions(json: bool) -> None:
    """List every session with its state, as the home page does."""
    startup.set_up()
    from rabisite.cli import session_list

    session_list.show(as_json=json)


@command()
@_flag(
    "--by",
    type=click.Choice(["session", "plan", "repository", "day"], case_sensitive=False),
    default="session",
    help="What each line sums. The default is session.",
)
@as_json
def usage(by: str, json: bool) -> None:
    """Print the tokens that sessions have used, and an estimate of their cost."""
    startup.set_up()
    from rabisite.sessions.usage import report

    click.echo(asyncio.run(report.text(by, as_json=json)))


@command()
@click.argument("session")
def recap(session: str) -> None:
    """Print a recap of SESSION. The site must be running."""
    startup.set_up()
    from rabisite.cli import recaps

    sys.exit(not recaps.show(session))


@command()
@click.argument("folder", default="")
def import_recaps(folder: str) -> None:
    """Take over the recaps of the dsh-session-recap plugin, from FOLDER or from their usual place."""
    startup.set_up()
    from rabisite.agents import dsh
    from rabisite.cli import recaps
    from recap import importing

    recaps.take_over(_path(folder) if folder.strip() else importing.usual_folder(dsh.locate_home()))


@command()
def install_speech() -> None:
    """Download the voices and the Whisper model that the settings name."""
    startup.set_up()
    from rabisite.cli import speech

    sys.exit(not speech.install())


def manage() -> None:
    """`manage.py`. Commands that do not manage the schema themselves find it up to date."""
    from django.core.management import execute_from_command_line

    name = sys.argv[1] if len(sys.argv) > 1 else "help"
    if name == "runserver":  # Django's own would serve without the guard, the sockets and the tasks.
        host, _, port = next((each for each in sys.argv[2:] if not each.startswith("-")), "").rpartition(":")
        main(["serve", *(["--host", host] if host else []), *(["--port", port] if port else [])])
    try:
        startup.set_up(migrate="migrat" not in name and name not in ("help", "check", "makemessages"))
    except StartError as error:
        sys.exit(f"Error: {error}")
    execute_from_command_line()

"""Up to format 2, three magic values said what fields say now.

A host's folder ended in " (token)", and a session's transcript was "(on another machine)", on another machine.
The sessions that the site ran had a host of the kind "run", whose folder named their agent.
"""

from typing import Any

from django.db import migrations

_TOKEN, _ELSEWHERE = " (token)", "(on another machine)"
_WITH_HOOKS = ("claude", "codex")


def move_rows(apps: Any, editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model(name).objects.using(editor.connection.alias)

    def host_of(machine: Any, agent_type: str, variant: str = "") -> Any:
        same = {"machine": machine, "agent_type": agent_type, "variant": variant}
        return rows("host.Host").filter(**same).first() or rows("host.Host").create(**same)

    def machine(name: str = "", is_here: bool = False) -> Any:
        return rows("host.Machine").get_or_create(name=name, is_here=is_here)[0]

    _split_sessions(rows)
    for host in rows("host.Host").exclude(agent_type="run"):
        host.machine = machine(is_here=True)
        if host.target:
            host.agent_type = "relayed"
        elif host.agent_type == "sample":
            host.variant, host.home = host.home, ""
        elif host.home.endswith(_TOKEN) and host.agent_type == "dsh":
            host.machine, host.home = machine(host.home.removesuffix(_TOKEN)), ""
        host.is_installed = bool(host.home)
        host.save()
        if host.agent_type == "dsh":
            kept = ("token_digest", "origins", "executable", "instance", "cursor", "process", "objection")
            rows("agents.Bridge").create(
                host=host, version=host.bridge_version, **{name: getattr(host, name) for name in kept}
            )
        remote = rows("host.Session").filter(host=host, transcript=_ELSEWHERE)
        if remote.exists():
            remote.update(host=host_of(machine(), host.agent_type))
    for host in rows("host.Host").filter(agent_type="run"):
        kind = (host.home,) if host.home in _WITH_HOOKS else ("acp", host.home)
        rows("host.Session").filter(host=host).update(host=host_of(machine(is_here=True), *kind))
        host.delete()


def _split_sessions(rows: Any) -> None:
    whereabouts, briefings = rows("host.Whereabouts"), rows("agent.Briefing")
    local = rows("host.Session").filter(host__agent_type__in=(*_WITH_HOOKS, "mcp", "run")).select_related("host")
    whereabouts.bulk_create(
        whereabouts.model(
            session_id=each.pk,
            is_run_by_site=each.host.agent_type == "run",
            has_hooks=bool(each.transcript),
            transcript="" if each.transcript == _ELSEWHERE else each.transcript,
            transcript_size=each.transcript_size,
            process=each.process,
            agent_session_id=each.agent_session_id,
            listening_until=each.listening_until,
        )
        for each in local
    )
    told = rows("host.Session").values_list("pk", "context_key", "shown_steps")
    briefings.bulk_create(
        briefings.model(session_id=pk, context_key=key, shown_steps=steps) for pk, key, steps in told if key or steps
    )


class Migration(migrations.Migration):
    dependencies = [("host", "0015_machines"), ("agents", "0001_initial"), ("agent", "0003_briefing")]
    operations = [migrations.RunPython(move_rows)]

"""The `rabisite` command. An agent runs `hook` at every turn, so that one is served before anything is imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from rabisite.clients import hook

        hook.main(sys.argv[2:])
        return
    if sys.argv[1:2] == ["listen"] and "--session" in sys.argv:
        from rabisite.clients import listener

        listener.main(sys.argv[2:])
        return
    if sys.argv[1:2] == ["mcp"] and "--help" not in sys.argv:
        from rabisite.clients import mcp_server

        mcp_server.main(sys.argv[2:])
        return
    if sys.argv[1:2] == ["usage"]:
        from rabisite.clients import usage

        if text := usage.from_the_site(sys.argv[2:]):
            print(text)
            return
    from rabisite import cli

    cli.main(prog_name="rabisite")


if __name__ == "__main__":
    main()

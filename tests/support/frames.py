"""A frame's sign-in, as the bridge asks for it."""


def sign_in_frame(site, host):
    return host.call("signInFrame", (site.folder / "frame-secret").read_text(encoding="utf-8"))

from django.apps import AppConfig


class SpeechConfig(AppConfig):
    name = "speech"

    def ready(self) -> None:
        from rabisite.access import roles
        from rabisite.agents import dsh
        from rabisite.runtime import slots
        from speech import routes

        roles.require(roles.Role.VIEWER, "/rabiroute/speech", "/rabiroute/speech/pieces")
        # The bridge relays these for its host's pages.
        roles.let_frames_use("/rabiroute/speech")
        roles.let_agents_use("/rabiroute/speech", "/rabiroute/speech/asr", "/rabiroute/speech/pieces")
        slots.fill("panel.head", "speech/head.html")
        slots.fill("request.title", "speech/request_speaker.html")
        # Audio is larger than the bridge's frames, so the bridge passes these requests on over HTTP.
        dsh.extend_package(lambda: ({"speech": list(routes.ROUTES)}, []), replaces=dsh.AGENT_PLUGIN)

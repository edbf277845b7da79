from django.apps import AppConfig


class SpeechConfig(AppConfig):
    name = "speech"

    def ready(self) -> None:
        from rabisite.host.install import AGENT_PLUGIN, package
        from speech import routes

        # Audio is larger than the bridge's frames, so the bridge passes these requests on over HTTP.
        package.extend(lambda: ({"speech": list(routes.ROUTES)}, []), replaces=AGENT_PLUGIN)

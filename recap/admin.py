from rabisite.runtime.admin import read_only
from recap.models import Sidecar

read_only(Sidecar, list_display=["session_id", "at", "text", "fault", "retry_at"], search_fields=["session_id", "text"])

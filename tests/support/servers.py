"""Real PostgreSQL, Redis and nginx servers on loopback, each in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.support.waiting import until

_NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; client_body_temp_path b; proxy_temp_path p; fastcgi_temp_path f; uwsgi_temp_path u;
    scgi_temp_path s;
    server { listen 127.0.0.1:%d ssl; ssl_certificate site.pem; ssl_certificate_key site.pem; %s }
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    """Debian keeps PostgreSQL's and nginx's programs off a user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or pytest.skip(f"{name} is not installed.")


class _Server:
    user, stop_signal = None, signal.SIGTERM

    def __init__(self):
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="rabisite-server-")), None
        # The port is held until the start. A site that starts meanwhile on any free port could be given this one.
        self._port_holder = socket.socket()
        self._port_holder.bind(("127.0.0.1", 0))
        self.port = self._port_holder.getsockname()[1]

    def __enter__(self):
        return self.start()

    def __exit__(self, *unused):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        self._port_holder.close()
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, user=self.user, stdout=log, stderr=log)
        until(lambda: self.process.poll() is not None or self.is_ready(), 60)
        assert self.process.poll() is None, (self.folder / "log").read_text(encoding="utf-8")
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    def is_ready(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))


class Postgres(_Server):
    stop_signal = signal.SIGINT  # It hangs up on its clients, in place of waiting for them.

    def __init__(self):
        initdb = Path(_program("initdb")).resolve()
        super().__init__()
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # It refuses to run as root.
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        command = [initdb, "-D", "data", "-U", "rabisite", "-A", "trust", "-E", "UTF8", "--no-sync"]
        command += ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]  # Its order is not SQLite's.
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)
        self.command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.command += ["-c", "fsync=off", "-c", "max_connections=300"]

    def is_ready(self):
        command = [self.command[0].with_name("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return not subprocess.run(command).returncode

    def url(self, name="postgres"):
        return f"postgresql://rabisite@127.0.0.1:{self.port}/{name}"

    def new_database(self, template=None):
        """Its URL. The template is a URL too."""
        import psycopg

        name = f"site_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as database:
            database.execute(f"CREATE DATABASE {name} TEMPLATE {(template or 'template1').rpartition('/')[2]}")
        return self.url(name)


class Redis(_Server):
    def __init__(self):
        program = _program("redis-server")
        super().__init__()
        self.command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.url = f"redis://127.0.0.1:{self.port}"


class Nginx(_Server):
    """TLS for `localhost`. `serve` takes what goes into its `server` block."""

    def __init__(self):
        import trustme

        program = _program("nginx")
        super().__init__()
        self.authority, self.origin = trustme.CA(), f"https://localhost:{self.port}"
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(self.folder / "site.pem")
        self.command = [program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def serve(self, block):
        (self.folder / "nginx.conf").write_text(_NGINX % (self.port, block), encoding="utf-8")
        return self

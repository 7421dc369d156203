"""Starts dashboards and drives Chromium, for the browser benchmarks and the browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

# The shell has no browser window, which costs seconds for each visitor even when it is unseen.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
PATIENCE_MS = 180_000  # a first start compiles

# A page looks idle from when it asks for a run until the server answers, which takes long on a busy
# machine. So the first call starts to watch for such requests: a BackMsg that opens with field 11.
IDLE = """() => {
    if (window.runAskedFor === undefined) {
        window.runAskedFor = false;
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (bytes) {
            if (bytes[0] >> 3 === 11) {
                window.runAskedFor = true;
                const answered = () => { window.runAskedFor = false; window.idleSince = null; };
                this.addEventListener('message', answered, {once: true});
            }
            return send.call(this, bytes);
        };
    }
    const app = document.querySelector('[data-testid=stApp]');
    const busy = '[data-stale=true], [data-testid=stSkeleton], [data-testid=stAppSkeleton]';
    const drawn = [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
        .every(chart => !chart.offsetParent || chart.querySelector('.main-svg'));
    const idle = app?.dataset.testScriptState === 'notRunning' && document.querySelector('h1')
        && !document.querySelector(busy) && drawn && !window.runAskedFor;
    window.idleSince = idle ? window.idleSince ?? performance.now() : null;
    return idle && performance.now() - window.idleSince > 250;
}"""


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log_file: Path

    def log(self) -> str:
        return self.log_file.read_text("utf-8")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command: Sequence[str], port: int, env: Mapping[str, str] = {}) -> Iterator[Server]:
    """Runs a server in an empty folder, from the moment it accepts connections."""
    with tempfile.TemporaryDirectory() as folder:
        log_file = Path(folder, "server.log")
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        server = Server(f"http://127.0.0.1:{port}", process.pid, log_file)
        try:
            deadline = time.monotonic() + PATIENCE_MS / 1000
            while not _accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{server.log()}")
                time.sleep(0.02)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def dashboard(*arguments: object, env: Mapping[str, str] = {}, port: int = 0) -> Iterator[Server]:
    port = port or free_port()
    serve = ["serve", *map(str, arguments), "--port", str(port), "--no-browser"]
    with listening([sys.executable, "-m", "banditscope", *serve], port, env) as server:
        yield server


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


def settle(page: Page) -> None:
    """Waits until the page has run, its charts are drawn, and nothing has happened for a moment."""
    page.evaluate("window.idleSince = null")
    page.wait_for_function(IDLE, timeout=PATIENCE_MS, polling=50)

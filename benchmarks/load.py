"""Twenty visitors move sliders for four minutes, while one more uploads two million lines.

The twenty speak Streamlit's protocol directly, since as many browsers would use up the cores
that the server needs. The one who uploads is a real browser.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from banditscope import warmup
from benchmarks import driving
from benchmarks.browser import PAGES, link, opened
from benchmarks.harness import Row
from benchmarks.logs import log_of, write

VISITORS, SECONDS, PAUSE_SECONDS = 20, 240, 0.5  # caches are still filling in the first minute
# Three visitors in four use the simulator.
HABITS = [("simulate", "Mean of")] * 3 + [("paths", "Window")]


def visitor(url: str, number: int, until: float) -> tuple[list[float], int]:
    """The wait after each move, and how many runs ended without a chart or with an error."""
    page, label = HABITS[number % len(HABITS)]
    chance, waits, errors = random.Random(number), [], 0
    request = BackMsg()
    request.rerun_script.page_name = page
    with connect(f"ws{url.removeprefix('http')}/_stcore/stream", max_size=None) as socket:
        while (began := time.monotonic()) < until:
            socket.send(request.SerializeToString())
            elements = []
            while not (reply := ForwardMsg.FromString(socket.recv(120, False))).HasField(
                "script_finished"
            ):
                elements.append(reply.delta.new_element)
            waits.append(time.monotonic() - began)
            failed = any(
                e.HasField("exception") or "notice problem" in e.html.body for e in elements
            )
            errors += failed or not any(e.HasField("plotly_chart") for e in elements)

            slider = chance.choice([e.slider for e in elements if e.slider.label.startswith(label)])
            del request.rerun_script.widget_states.widgets[:]
            moved = request.rerun_script.widget_states.widgets.add(id=slider.id)
            if slider.options:
                handles = 2 if label == "Window" else 1
                places = sorted(chance.sample(range(len(slider.options)), handles))
                moved.string_array_value.data.extend(slider.options[place] for place in places)
            else:
                moved.double_array_value.data.append(round(chance.uniform(slider.min, slider.max)))
            time.sleep(chance.uniform(0, 2 * PAUSE_SECONDS))
    return waits, errors


def memory_samples(pid: int, until: float) -> list[float]:
    samples = []
    while time.monotonic() < until:
        samples.append(psutil.Process(pid).memory_info().rss / 1e6)
        time.sleep(0.5)
    return samples


def run() -> Iterator[Row]:
    warmup.fill_cache()
    with (
        tempfile.TemporaryDirectory() as folder,
        driving.dashboard() as server,
        driving.chromium() as browser,
        ThreadPoolExecutor(VISITORS + 1) as pool,
    ):
        log = write(log_of("states", 2_000_000), Path(folder, "states.jsonl"))
        page = opened(browser, f"{server.url}/upload")
        page.wait_for_timeout(10_000)  # the server loads its kernels
        until = time.monotonic() + SECONDS
        sampled = pool.submit(memory_samples, server.pid, until)
        visits = [pool.submit(visitor, server.url, number, until) for number in range(VISITORS)]
        began = time.monotonic()
        page.locator("input[type=file]").set_input_files(log)
        page.wait_for_function("location.search.includes('source=upload')")
        yield Row("Upload and read, under load", time.monotonic() - began, "s")
        for title in PAGES[:2]:
            link(page, title).click()
            driving.settle(page)
            assert "arm-" in page.content()

        waits = np.concatenate([visit.result()[0] for visit in visits])
        errors = sum(visit.result()[1] for visit in visits) + server.log().count("Traceback")
        yield Row("Errors", errors, "", at_most=0, detail=f"in {len(waits):,} slider moves")
        detail = f"95th percentile {np.quantile(waits, 0.95):.2f} s"
        yield Row("Median wait for the server", float(np.median(waits)), "s", detail=detail)
        quarters = [part.max() for part in np.array_split(np.array(sampled.result()), 4)]
        detail = "peaks by quarter: " + ", ".join(f"{peak:,.0f} MB" for peak in quarters)
        growth = quarters[3] / quarters[2]
        yield Row("Memory, last quarter over third", growth, "×", at_most=1.01, detail=detail)

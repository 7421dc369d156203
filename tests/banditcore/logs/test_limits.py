import io
import json
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import banditcore as bc
from banditcore.logs import limits
from banditcore.logs.options import LogOptions
from banditcore.logs.read import OpenLog

MB = 2**20
UNDER_A_CAP = """
import json, re, resource, sys
import banditcore as bc

def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024

bc.read_log(sys.argv[1])
cap = (megabytes("VmSize") + 2048) * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
before, messages = megabytes("VmRSS"), []
for path in sys.argv[2:]:
    try:
        bc.read_log(path)
    except bc.InputError as error:
        messages.append(str(error))
print(json.dumps([messages, megabytes("VmHWM") - before]))
"""


def swelling(start, filler, codec):
    """Unpacks to 4 GB."""
    frames = (
        pa.compress(data, codec, asbytes=True) for data in (start, filler * (4 * MB // len(filler)))
    )
    return next(frames) + next(frames) * 1024


def swelling_workbook():
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(limits.WORKBOOK_BYTES // MB + 1):
            part.write(b" " * MB)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
def test_files_past_a_limit_are_refused_within_little_memory(tmp_path):
    many_arms = "".join(f"{arm},1\n" for arm in range(limits.ARMS + 1))
    cases = [
        ("times its size", swelling(b"arm,reward\n", b"a,1\n", "gzip")),
        ("times its size", swelling(b'{"arm": "', b"a", "zstd")),
        ("longer than the limit", b"arm,reward\na,1\n" + b"x" * 12 * MB),
        ("longer than the limit", b'{"arm": "a", "reward": 1}\n{"arm": "' + b"x" * 12 * MB),
        ("nests deeper", b'{"a":' * 100_000),
        ("nests deeper", b'[{"a":' + b"[" * 100_000),
        ("arms, which is the limit", f"arm,reward\n{many_arms}".encode()),
        ("columns, which is the limit", b"a," * 100_000 + b"\n1\n"),
        ("Hardly any row", b"arm,reward\na,1\n" + b"a,x\n" * 2_000_000),
        ("larger than the limit", swelling_workbook()),
        ("larger than the limit", b"arm,reward\n"),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases) + 1)]
    for path, data in zip(paths, [b"arm,reward\na,1\n", *(data for _, data in cases)], strict=True):
        path.write_bytes(data)
    with paths[-1].open("ab") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True)
    assert run.returncode == 0, run.stderr
    messages, growth = json.loads(run.stdout)
    for (cause, _), message in zip(cases, messages, strict=True):
        assert cause in message
    assert growth < 400


def test_one_line_nested_too_deep_is_skipped(read, skipped):
    line = '{"arm": "a", "reward": 1, "x": %s}\n'
    history = read(line % 1 + line % ("[" * 200_000 + "]" * 200_000) + line % 2)
    assert skipped(history) == {2: "nested deeper than the limit of 64 levels"}


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_the_limit_on_rows(writer):
    file = io.BytesIO()
    getattr(pd.DataFrame({"arm": "a", "reward": [1] * 11}), writer)(file)
    with pytest.raises(bc.InputError, match="more than 10 rows"):
        OpenLog(file, limits.Allowance(rows=10)).read(LogOptions())

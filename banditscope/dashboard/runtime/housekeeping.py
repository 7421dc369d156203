"""The server's start, and the sweep that frees what departed visitors held."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from banditscope import warmup
from banditscope.dashboard import unpublished
from banditscope.dashboard.runtime import memory
from banditscope.dashboard.runtime.memory import release_memory

SWEEP_SECONDS = 5


def check_setup() -> None:
    """Stops the start if a library has changed under us, or a setting cannot be read."""
    unpublished.check()
    memory.budget()


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    check_setup()
    unpublished.keep_uploads_in_memory()
    sweeper = asyncio.create_task(_sweep())
    has_room = memory.budget() >= 2 * warmup.COMPILER_BYTES
    with warmup.compiling_alongside() if has_room else nullcontext():
        yield
    sweeper.cancel()


async def _sweep() -> None:
    known: set[object] = set()
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        present = unpublished.sessions()
        if known - present:
            _empty(known - present)
            release_memory()
        known = present


def _empty(sessions: set[object]) -> None:
    for session in sessions:
        unpublished.empty_session(session)

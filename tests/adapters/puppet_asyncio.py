"""puppet.py on asyncio. Its argument says what is `async def`: "start", "acquire" or "nothing"."""

import asyncio
import dataclasses
import sys
from typing import Any

import puppet
from lockstep import Adapter, Call, Grant, Init, Ok, serve

background: set[asyncio.Task[Any]] = set()
replace: Any = dataclasses.replace  # mypy would allow only the keywords that the shim lists.


async def later(value: Any) -> Any:
    await asyncio.sleep(0)
    return value()


async def acquire(call: Call) -> Any:
    if call.key == "hang":
        await asyncio.Event().wait()
    if call.key == "stubborn":
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            pass
    if call.key == "background":
        background.add(asyncio.create_task(asyncio.Event().wait()))
    result = puppet.acquire(call)
    if not isinstance(result, Grant):
        return result
    return replace(result, release=lambda each: later(lambda: result.release(each)))


async def count_background(_: Call) -> Ok:
    return Ok(value=sum(not task.done() for task in background))


async def copy(call: Call) -> Ok:
    await call.db.set("copy", await call.db.get(call.key))
    return Ok(value=await call.effect())


def start(init: Init) -> Adapter:
    plain = puppet.start(init)
    adapter: Adapter = replace(
        plain,
        acquire=acquire if sys.argv[1] == "acquire" else lambda call: acquire(call),
        copy=lambda call: copy(call),
        finish=lambda call: count_background(call),
        close=(lambda: later(plain.close)) if plain.close else None,
    )
    return adapter


async def start_later(init: Init) -> Adapter:
    await asyncio.sleep(0)
    return start(init)


serve(start_later if sys.argv[1] == "start" else start)

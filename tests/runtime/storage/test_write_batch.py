import threading

import trio

from whalepod.storage.write_batch import WriteBatch
from whalepod_protocol.errors import StorageError


async def test_writes_that_come_together_share_a_thread_and_each_fails_alone():
    write_batch, threads, failed = WriteBatch(), {}, []

    def write(n):
        threads[n] = threading.get_ident()
        if n == 3:
            raise OSError(28, "No space left on device")

    async def save(n):
        try:
            await write_batch.run("save", lambda: write(n))
        except StorageError as error:
            failed.append((n, str(error)))
        assert n in threads

    async with trio.open_nursery() as nursery:
        for n in range(8):
            nursery.start_soon(save, n)
    assert (len(threads), len(set(threads.values()))) == (8, 1)
    assert failed == [(3, "Could not save: No space left on device.")]

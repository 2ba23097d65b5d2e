"""Cancel open batches."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing

from apieval.errors import Fault, UsageError
from apieval.notes import info
from apieval.providers import catalog, network
from apieval.providers.batch_client import BatchClient
from apieval.providers.clients import Client
from apieval.providers.formats import api_format
from apieval.providers.targets import read_key
from apieval.redaction import MASK
from apieval.store import batches
from apieval.store.batches import Batch
from apieval.store.database import Store

DEADLINE_SECONDS = 120
_FIXES = {
    "key": "Use the API key, and any --header, that submitted it.",
    "certificate": "Set SSL_CERT_FILE to a PEM file of the authorities to trust.",
}


async def cancel_batches(db: Store, ids: Sequence[str], *, forget: bool, header: Sequence[str] = ()) -> dict[str, str]:
    """What became of each. A cancelled batch stays open until a run collects the lines that it finished."""
    known = {batch.remote or batch.id: batch for batch in batches.still_open(db)}
    for id in set(ids) - known.keys():
        raise UsageError(f"There is no open batch {id!r}.", info("batches_lists_them"))
    headers = network.parse_headers(header)
    done = {}
    for id in ids or known:
        if forget:
            batches.close(db, known[id].id, "forgotten")
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                done[id] = "forgotten" if forget else await _cancel(known[id], headers)
        except TimeoutError:
            raise UsageError(f"Cannot cancel {id}: no answer in {DEADLINE_SECONDS} s. Try again later.") from None
        except Fault as fault:
            fix = _FIXES.get(fault.kind, "If it is gone for good, add --forget.")
            raise UsageError(f"Cannot cancel {id}: {str(fault).rstrip('.')}. {fix}") from None
    return done


async def _cancel(batch: Batch, headers: Mapping[str, str]) -> str:
    if not batch.base_url:
        return "it came with a merge; cancel it from the store that submitted it"
    if MASK in batch.base_url:
        return "its address holds a secret, which is not stored; cancel it in the provider's console"
    if batch.remote is None:
        return "its submission was never confirmed; run the command that made it, and then cancel"
    preset = catalog.presets()[batch.provider]
    speaks, pinned = api_format(preset.api_format), catalog.rules(preset, batch.model).headers
    own = preset.is_own_account(batch.key_env, batch.base_url)
    client = Client(speaks, batch.base_url, read_key(batch.key_env), fixed=pinned, given=headers, own_key=own)
    async with aclosing(client):
        api = BatchClient(client)
        if (await api.state(batch.remote)).ended:
            return "it has already ended, and the next run collects it"
        await api.cancel(batch.remote)
    return "cancelling"

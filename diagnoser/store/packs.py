"""Keeps a finished run as its difference from a baseline: an earlier run of its lane, which is stored once.

One scan is much like the last, but little in it is the very same: counts and times move in nearly every piece of
evidence. So runs are not matched piece by piece; Zstandard is given the baseline as its dictionary.
"""

from datetime import timedelta
from typing import NamedTuple

import zstandard
from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.domain import utc_now
from diagnoser.store.tables import BaselineRow, RunRow

BASELINE_LASTS = timedelta(hours=2)
"""A cluster drifts from its baseline, and the differences grow."""
WORTH_A_BASELINE_BYTES = 16 * 1024
_LEVEL = 6


class Pack(NamedTuple):
    """A run as JSON documents."""

    head: str
    steps: list[str]
    evidence: list[str]


def write(session: Session, row: RunRow, pack: Pack) -> None:
    # JSON holds no bare line break.
    text = "\n\n".join((pack.head, "\n".join(pack.steps), "\n".join(pack.evidence))).encode()
    if len(text) < WORTH_A_BASELINE_BYTES:
        row.packed = _compressed(text, None)
        return
    lane, now = f"{row.lane or row.trigger} of {row.cluster}", utc_now()
    recent = select(BaselineRow).where(BaselineRow.lane == lane, BaselineRow.created_at > now - BASELINE_LASTS)
    baseline = session.scalar(recent.order_by(BaselineRow.seq.desc()).limit(1))
    if baseline is None:
        session.add(baseline := BaselineRow(lane=lane, created_at=now, packed=_compressed(text, None)))
        session.flush()
    row.baseline, row.packed = baseline.seq, _compressed(text, _dictionary(baseline))


def read(session: Session, row: RunRow) -> Pack | None:
    """None for a run that is not packed."""
    if row.packed is None:
        return None
    dictionary = None if row.baseline is None else _dictionary(session.get_one(BaselineRow, row.baseline))
    head, *parts = zstandard.ZstdDecompressor(dictionary).decompress(row.packed).decode().split("\n\n")
    return Pack(head, *(part.split("\n") if part else [] for part in parts))


def _dictionary(baseline: BaselineRow) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(zstandard.decompress(baseline.packed), zstandard.DICT_TYPE_RAWCONTENT)


def _compressed(text: bytes, dictionary: zstandard.ZstdCompressionDict | None) -> bytes:
    # A piece's twin lies a whole run back, further than the level's own window and tables reach.
    reach = min(max((len(text) + len(dictionary or b"")).bit_length(), 10), 26)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, window_log=reach, hash_log=min(reach, 21), write_checksum=True
    )
    return zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress(text)

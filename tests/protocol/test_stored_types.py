"""A record's `type` comes from its class's name, and checkpoints on users' disks hold it."""

from typing import get_args

from whalepod_protocol.journal import Record

STORED = """
    promptQueued promptRemoved queueHeld told reasoned withheld subagentRecord allowed revoked marked noted
    conversationUpdated conversationRewound undoChanged checkoutChanged generationAccepted contextGathered
    streamTimelineDelta streamTimelineReset streamTimelineCut streamTimelineToolGroup
    toolCallConfirmationRequired toolCallStatus toolCallResult usageReported generationNotice subagentEvent
    streamDone streamError
"""


def test_no_stored_record_changes_its_type():
    assert {record.type for record in get_args(Record)} == set(STORED.split())

"""All that the runtime says to the model in its own voice."""

from whalepod_protocol.history import Message
from whalepod_protocol.settings import Mode


def note(text: str) -> str:
    return f"<note>{text}</note>"


# Between rounds

GO_ON = note("You announced more work and then stopped. Go on and finish it, or say what blocks you.")
CUT_OFF = note("Your reply reached the output limit. Continue exactly where it stopped.")
LOOPED = note(
    "Your reply began to repeat itself, and was dropped. Try again, and repeat only what you were asked to."
)
NOT_CLEARED = note("A prompt is left out here, as a hook of the user's did not let it pass.")
SUMMARISE = note(
    "Summarise this conversation so that you can go on from the summary alone. Give the open task, "
    "decisions, files read and changed, results and errors that matter, and the next step. Call no tools."
)

_MODES: dict[Mode, str] = {
    "plan": "plan: you may read, but whatever could change something is refused. Answer with a plan",
    "default": "default: the user approves whatever could change something",
    "auto-approve": "auto-approve: routine changes and commands run unasked",
    "full-access": "full-access: all but critical changes and commands run unasked",
}


def mode(name: Mode) -> str:
    return note(f"The permission mode is now {_MODES[name]}.")


def subagent(*, writes: bool) -> str:
    rights = "Other subagents may be changing files too" if writes else "You may only read"
    return (
        f"You are a subagent, and the task below is from another agent. {rights}. Start no subagents. "
        "That agent gets only your final text, so put all that it needs there."
    )


def advice(text: str) -> str:
    return note(f"A reviewer of your progress advises: {text}")


def bridge(previous: Message | None, prompt: Message) -> str:
    """How a turn stands to the one before, where that is not plain."""
    if prompt.task == "guide":
        return note(
            "The user interrupted you with the guidance below. Continue the same task under this guidance."
        )
    if prompt.task == "continue":
        return note(
            "Your last turn did not finish. Continue that task. Check what was done before doing it again."
        )
    if previous is not None and previous.generation_status == "cancelled":
        return note("The user stopped your last turn.")
    if previous is not None and previous.generation_status in ("interrupted", "error"):
        return note("Your last turn was cut short.")
    return ""


# In place of a result

NOT_STARTED = "Cancelled before it started. Nothing was changed."
MAY_HAVE_RUN = "Interrupted while running. It may have run, wholly or in part: check before you do it again."
CALL_CUT_OFF = "Nothing ran: the call was cut off at the output limit. Send it again in smaller pieces."
ALREADY_DONE = (
    "Refused: this same call has already run, as your latest change, and would be applied twice. "
    "Use its result. If you do need it twice, word the call differently."
)
SAME_AGAIN = "[The same result as last time. If you are waiting for something, wait longer in the call.]"
SAME_RESULT = "Refused: this repeats an earlier call, whose result above is unchanged. Use that."
SAME_ERROR = "This same call has failed in the same way before. Do something different."
KEEPS_CHANGING = "Stale: nothing ran, as its files kept changing during review. Read them and try again."
PLAN_MODE = "Refused: nothing that could make a change runs in plan mode. Describe what you would do."
ONLY_READS = "Refused: you were started without `write`, so you only read. Report what should be changed."
NO_NESTING = "A subagent cannot start subagents. Do this part yourself."
UNTRUSTED = (
    "Refused: the user has not trusted this workspace, or it is not open in this window, "
    "so nothing in it is changed or run."
)
NO_ONE_TO_ASK = (
    "Refused: this needs the user's approval, and no one is there to ask. Say what you need approved."
)


def rejected(reason: str) -> str:
    return f"The user rejected this call and said: {reason}" if reason else "The user rejected this call."


def revise(reason: str) -> str:
    return f"The safety reviewer rejected this call: {reason}"

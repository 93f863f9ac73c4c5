"""What each key does, beyond the editing keys of a shell, which prompt_toolkit has."""

from collections.abc import Callable

from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.bindings.named_commands import get_by_name
from prompt_toolkit.keys import Keys

from .draft import Draft
from .frame import Submission
from .menu import Picker

HELP = {
    "Enter": "send, or queue behind the running turn",
    "Ctrl-G": "guide: interrupt the turn with what you have typed",
    "Esc": "stop",
    "Alt-Enter, Ctrl-J": "a new line, as does \\ before Enter",
    "Up, Ctrl-R": "earlier prompts",
    "Alt-Up": "take the last queued prompt back",
    "Ctrl-X Ctrl-E": "write in $EDITOR",
    "Ctrl-S": "set the draft aside while you send something else",
    "Ctrl-O": "show the last folded output",
    "Ctrl-T, Alt-1…9": "switch chats",
    "@, ./": "attach a path, or only complete one",
    "!command": "run it, and attach its output; !! attaches none",
    "Ctrl-C, Ctrl-D": "clear the draft; leave",
}
_COMMANDS: dict[tuple[str, ...], str] = {
    ("c-o",): "/show",
    ("c-t",): "/chats",
    ("escape", "up"): "/unqueue",
    **{("escape", str(number)): f"/chats {number}" for number in range(1, 10)},
}
INTERRUPT, LEAVE = "\x03", "\x04"
"""The entries for Ctrl-C and Ctrl-D with no draft. What they do depends on what is running."""

# Shift-Enter, in the terminals that tell it from Enter.
ANSI_SEQUENCES["\x1b[13;2u"] = ANSI_SEQUENCES["\x1b[27;2;13~"] = Keys.ControlJ


def draft_keys(draft: Draft, submit: Callable[[Submission], None]) -> KeyBindings:
    keys, buffer = KeyBindings(), draft.buffer
    for sequence, command in _COMMANDS.items():
        keys.add(*sequence)(lambda _, command=command: submit(Submission(command)))

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        if _is_pasted(event):
            buffer.insert_text("\n")
        elif chosen and not buffer.text.startswith("/"):
            buffer.insert_text("" if chosen.text.endswith("/") else " ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif buffer.text.strip():
            submit(draft.take())

    @keys.add("c-g")
    def guide(_: KeyPressEvent) -> None:
        if buffer.text.strip():
            submit(Submission(f"/guide {draft.take().text}"))

    @keys.add("escape")
    def stop(_: KeyPressEvent) -> None:
        if buffer.complete_state:
            buffer.cancel_completion()
        else:
            submit(Submission("/stop"))

    @keys.add("c-c")
    @keys.add("<sigint>")
    def interrupt(_: KeyPressEvent) -> None:
        if buffer.text:
            draft.clear()
        else:
            submit(Submission(INTERRUPT))

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        if _is_pasted(event):
            buffer.insert_text("\t")
        elif buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.start_completion(select_first=True)

    # Not one binding of two keys: that would have to be typed as fast as Alt's two bytes arrive.
    @keys.add("c-e")
    def end_of_line_or_editor(event: KeyPressEvent) -> None:
        if [press.key for press in event.previous_key_sequence] == [Keys.ControlX]:
            draft.edit_outside()
        else:
            get_by_name("end-of-line").call(event)

    keys.add("c-x", eager=True)(lambda _: None)
    keys.add("c-j")(lambda _: buffer.insert_text("\n"))
    keys.add("escape", "enter")(lambda _: buffer.insert_text("\n"))
    keys.add("c-d", filter=Condition(lambda: not buffer.text))(lambda _: submit(Submission(LEAVE)))
    keys.add("c-s")(lambda _: draft.swap_aside())
    keys.add("c-z")(lambda event: event.app.suspend_to_background())
    keys.add(Keys.BracketedPaste, filter=has_focus(buffer))(lambda event: draft.paste(event.data))
    return keys


def _is_pasted(event: KeyPressEvent) -> bool:
    """Text came right behind this key, as in a terminal that does not mark its pastes."""
    return any(press.data.isprintable() for press in event.key_processor.input_queue if press.data)


def picker_keys(picker: Picker) -> KeyBindings:
    keys = KeyBindings()
    for key in "down", "tab", "c-n", "c-t":
        keys.add(key)(lambda _: picker.move(1))
    for key in "up", "s-tab", "c-p":
        keys.add(key)(lambda _: picker.move(-1))
    for key in "escape", "c-c", "c-d":
        keys.add(key)(lambda _: picker.close(choose=False))
    keys.add("enter")(lambda _: picker.close(choose=True))
    return keys

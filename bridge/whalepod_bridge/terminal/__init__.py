"""The chat in a terminal. It is inline: what is finished goes to the scrollback, and is never drawn again.

`screen` and `keys` need only prompt_toolkit, so the prompt is up while `session` and the runtime load.
"""

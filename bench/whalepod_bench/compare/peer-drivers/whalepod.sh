# The whalepod command, storing history and printing every event.
binary=$1 prompt=$2
exec "$binary" run --json --allow edits --allow tail "$prompt"

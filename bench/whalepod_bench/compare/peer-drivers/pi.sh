# The pi command in print mode, with its own DeepSeek provider, saving its session.
binary=$1 prompt=$2
export PI_OFFLINE=1 PI_TELEMETRY=0 PI_SKIP_VERSION_CHECK=1
mkdir -p "$HOME/.pi/agent"
# pi knows DeepSeek by its address, so at another it must be told that the `developer` role is refused.
# Its team-mates may be reading the file.
cat > "$HOME/models.$$" <<END
{"providers": {"deepseek": {"baseUrl": "$DEEPSEEK_BASE_URL", "compat": {"supportsDeveloperRole": false}}}}
END
mv "$HOME/models.$$" "$HOME/.pi/agent/models.json"
exec "$binary" --provider deepseek --model deepseek-v4-flash -p "$prompt"

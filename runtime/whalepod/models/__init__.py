"""The model, over DeepSeek's Chat Completions API or a server that speaks the same."""

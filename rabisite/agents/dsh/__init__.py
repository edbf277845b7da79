"""DeepSeek Harness, reached through the plugin in `bridge/` over one WebSocket."""

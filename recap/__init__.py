"""The room for session recaps. It holds no feature yet."""

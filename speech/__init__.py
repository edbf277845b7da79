"""The room for reading aloud and transcribing. It holds no feature yet."""

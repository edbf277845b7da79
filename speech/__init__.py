"""Reading aloud and transcribing."""

"""Agent hosts: their sessions, transcripts and prompts, and the bridge plugin that connects DSH."""

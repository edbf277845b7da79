"""The built-in Manager's speech. `piper`, `whisper`, `checkpoints` and `hub` run only in `worker`'s process."""

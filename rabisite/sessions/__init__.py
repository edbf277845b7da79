"""Machines, sessions, turns, requests, messages, changes and usage, whichever agent is behind them."""

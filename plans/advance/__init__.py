"""Advancement: rules that move idle sessions forward, and never send twice."""

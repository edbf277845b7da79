"""Plans as the user sees them: the cache of a Manager's summaries, the panel and the badges."""

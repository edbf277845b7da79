"""The site inside the test's own process, on a clock that the test moves."""

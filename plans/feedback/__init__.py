"""Asking, answering and delivering: the requests of a plan, and the way of an answer to the model."""

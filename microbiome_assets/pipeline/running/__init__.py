"""Spreading the steps of a run over worker processes, and the loop of the `run` command."""

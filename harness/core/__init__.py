"""Processes, waits, state and result models: what every other layer stands on."""

"""Starts and stops the programs that the tests talk to. Each listens on 127.0.0.1 only."""

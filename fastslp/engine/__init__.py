"""Runs studies: the ledger, the schedule, checkpoints and executors. It knows no statistics. Private."""

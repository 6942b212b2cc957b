"""The standard loads, as arguments of `tidepool bench`."""

TINY = {
    "ping-pong": ["--connections", "1", "ECHO hello"],
    "echo": ["--connections", "64", "ECHO hello"],
    "pipelined": ["--connections", "16", "--depth", "64", "ECHO hello"],
    "tiny-work": ["--connections", "16", "--depth", "64", "WORK 100"],
}
HEAVY = {
    "step": ["--connections", "1000", "--rate", "2000", "SLEEP 20"],
    "cpu": ["--connections", "256", "WORK 500000"],
    "lock": ["--connections", "256", "LOCK 5"],
    "mixed": ["--connections", "256", "WORK 500000", "SLEEP 20"],
}

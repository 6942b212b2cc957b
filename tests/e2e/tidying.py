"""Scripts that run until they are stopped, and then tidy up. Each step leaves a file."""

from serving import wait_until

PYTHON_FUNCTION = """
    import time
    def work():
        try:
            open("began", "w").close()
            while True:
                time.sleep(0.05)
        finally:
            open("tidied", "w").close()
"""
PYTHON = f"""{PYTHON_FUNCTION}
    if __name__ == "__main__":
        work()
"""
POWERSHELL = "try { $null = New-Item began; Start-Sleep 100 } finally { $null = New-Item tidied }"


def wait_until_begun(server, job):
    wait_until((server.folder / "began").exists, f"the script of {job} to begin")


def wait_until_tidied(server, job):
    wait_until((server.folder / "tidied").exists, f"the script of {job} to tidy up")


def leave_once_begun(server, request):
    """Stops a call by resetting its connection."""
    with server.connect() as client:
        client.send(f"RUN {request}")
        wait_until_begun(server, request)
        client.reset()


def remove_marks(server):
    for name in "began", "tidied":
        (server.folder / name).unlink()

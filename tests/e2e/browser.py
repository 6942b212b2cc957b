"""Drives headless Chromium over its DevTools pipe."""

import base64
import itertools
import json
import socket
import subprocess

from serving import PATIENCE, wait_until

OPTIONS = [
    "--headless",
    "--no-sandbox",  # Chromium does not start as root with one, and it loads only our own page.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab. `events` holds what it has reported since it last opened a page."""

    def __init__(self, profile):
        self._pipe, theirs = socket.socketpair()
        self._pipe.settimeout(2 * PATIENCE)
        self._unread = b""
        self._ids = itertools.count(1)
        self._session = {}
        self.events = []
        # Chromium reads descriptor 3 and writes 4, which Popen cannot set up by itself.
        launcher = ["sh", "-c", 'exec chromium "$@" 3<&0 4<&0 </dev/null', "sh"]
        with theirs:
            command = [*launcher, *OPTIONS, f"--user-data-dir={profile}"]
            self._process = subprocess.Popen(command, stdin=theirs)
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in "Network", "Runtime", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        self._pipe.close()  # Chromium then ends, and its own children with it.
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def _receive(self):
        while b"\0" not in self._unread:
            piece = self._pipe.recv(1 << 20)
            assert piece, "Chromium has exited"
            self._unread += piece
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._pipe.sendall(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def reported(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The value of `expression` for each element `e` that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map((e) => {expression})")

    def open(self, url):
        self.call("Page.navigate", url="about:blank")
        self.events.clear()
        self.call("Page.navigate", url=url)
        loaded = f"location.href === {json.dumps(url)} && document.readyState === 'complete'"
        wait_until(lambda: self.evaluate(loaded), "the page to load")

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def press_enter(self):
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r")

    def _act_on(self, selector, action):
        """Waits until the element is shown, and then does that to it, as `e`."""
        first = f"document.querySelector({json.dumps(selector)})"
        act = f"((e) => e?.checkVisibility() && ({action}, true))({first})"
        wait_until(lambda: self.evaluate(act), f"{selector} to be shown")

    def click(self, selector):
        self._act_on(selector, "e.click()")

    def type(self, selector, text):
        """Replaces what the control holds."""
        self._act_on(selector, "e.focus(), e.select()")
        self.call("Input.insertText", text=text)

    def choose_file(self, selector, file):
        first = f"document.querySelector({json.dumps(selector)})"
        picker = self.call("Runtime.evaluate", expression=first)["result"]["objectId"]
        self.call("DOM.setFileInputFiles", objectId=picker, files=[str(file)])

    def save_downloads_in(self, folder):
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))

    def point_at(self, selector, fraction):
        """Moves the mouse to that fraction of the element's width."""
        box = "(e.scrollIntoView(), e.getBoundingClientRect().toJSON())"
        box = self.evaluate(f"((e) => {box})(document.querySelector({json.dumps(selector)}))")
        x, y = box["x"] + fraction * box["width"], box["y"] + box["height"] / 2
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def emulate(self, width, scheme):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def screenshot(self, file):
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True)
        file.write_bytes(base64.b64decode(picture["data"]))

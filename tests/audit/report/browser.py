"""Drives headless Chromium with real input, by the DevTools protocol over a pair of pipes."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = (1280, 720), (375, 667)
_FLAGS = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
_FLAGS += " --disable-component-update --disable-quic --disable-extensions --remote-debugging-pipe"
_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def opened(profile):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("it needs chromium on PATH")
    if os.name != "posix":
        pytest.skip("it needs sh")
    flags = [*_FLAGS.split(), f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium reads descriptor 3 and writes descriptor 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


class Browser:
    """One tab. An uncaught error in its page fails the test."""

    def __init__(self, process):
        self._process, self._unread, self._count, self._session = process, b"", 0, {}
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        self.send("Runtime.enable")
        self.send("Page.enable")

    def send(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "the browser hangs"
            more = self._process.stdout.read(2**20)
            assert more, "the browser has stopped"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        return message

    def __call__(self, script):
        """The value of some JavaScript."""
        reply = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def resize(self, size):
        mobile = size == PHONE
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": mobile}
        self.send("Emulation.setDeviceMetricsOverride", **metrics)
        self.send("Emulation.setTouchEmulationEnabled", enabled=mobile)

    def visit(self, address, size=DESKTOP):
        """Loads it afresh, even if only the part after "#" differs."""
        self.resize(size)
        self._count += 1
        self.send("Page.navigate", url=address.replace(".html", f".html?{self._count}", 1))
        while self("document.readyState") != "complete" or not self("typeof map === 'object'"):
            self.settle()
        self("map.ready")
        self.settle()

    def settle(self):
        self(_FRAMES)

    def text(self, id):
        return self(f"byId('{id}').textContent")

    def table(self, id):
        cells = "[...row.cells].map((each) => each.innerText)"
        return self(f"[...byId('{id}').rows].map((row) => {cells})")

    def box(self, id):
        """Its left, top, right and bottom in the window."""
        box = self(f"byId('{id}').getBoundingClientRect().toJSON()")
        return [box[side] for side in ("left", "top", "right", "bottom")]

    def on_screen(self, point):
        """Where a point of the level is in the window."""
        (x, y), (left, top, *_) = self(f"map.onCanvas({list(point)})"), self.box("map")
        return left + x, top + y

    def mouse(self, kind, at, **more):
        self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=at[0], y=at[1], **more)

    def click(self, at):
        for kind in ("Pressed", "Released"):
            self.mouse(kind, at, button="left", clickCount=1)

    def press(self, label):
        """Clicks the first control whose text starts like this."""
        self.click(
            self(f"""{{
                const all = [...document.querySelectorAll("button, label, summary")];
                const it = all.find((e) => e.textContent.trim().startsWith({json.dumps(label)}));
                it.scrollIntoView({{ block: "nearest" }});
                const box = it.getBoundingClientRect();
                [box.x + 8, box.y + 8];
            }}""")
        )

    def choose(self, layer):
        self(f"byId('layer').value = '{layer}'; byId('layer').dispatchEvent(new Event('change'))")
        self.settle()

    def wheel(self, at, right, down):
        self.mouse("Wheel", at, deltaX=right, deltaY=down)
        self.settle()

    def key(self, name):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=name)

    def touch(self, *moments):
        """Each moment lists where the fingers are. They go down at the first, and then lift."""
        kinds = ["Start", *["Move"] * (len(moments) - 1), "End"]
        for kind, fingers in zip(kinds, [*moments, []], strict=True):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
            self.send("Input.dispatchTouchEvent", type=f"touch{kind}", touchPoints=points)
        self.settle()

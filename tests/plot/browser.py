"""Drive a headless Chromium through its debugging pipe, which needs no driver, socket or network."""

import json
import os
import select
import subprocess
import time

PATIENCE_SECONDS = 120


class Browser:
    def __init__(self, program, profile):
        options = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--disable-gpu",
            "--mute-audio",
            "--window-size=1300,900",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has no sandbox for root
        ]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.events, self._unread, self._session, self._n_sent = [], b"", {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._n_sent += 1
        request = {"id": self._n_sent, "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._n_sent:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium does not answer"
            fresh = self.process.stdout.read(1 << 20)
            assert fresh, "Chromium has ended"
            self._unread += fresh
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait(f"location.href === {json.dumps(path.as_uri())} && document.readyState === 'complete'")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.evaluate(condition):
            assert time.monotonic() < deadline, f"never true: {condition}"
            time.sleep(0.02)

    def click(self, selector, index=0):
        """Click the middle of an element with the mouse, so that one that is hidden or covered is missed."""
        x, y = self.evaluate(
            f"""(async element => {{
                element.scrollIntoView({{block: "center"}});
                await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
                const box = element.getBoundingClientRect();
                return [box.x + box.width / 2, box.y + box.height / 2];
            }})(document.querySelectorAll({json.dumps(selector)})[{index}])"""
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def complaints(self):
        """Script errors, dialogs, and loads that failed or were blocked."""
        kinds = ("Runtime.exceptionThrown", "Page.javascriptDialogOpening", "Log.entryAdded")
        return [event for event in self.events if event.get("method") in kinds]

    def close(self):
        self.process.stdin.close()  # Chromium ends with its pipe
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.stdout.close()

"""The page's requests without a browser, against a server that the test has started."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import quote, urlsplit


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.address = process.stdout.readline().split()[-1]
        self.host, self.root = urlsplit(self.address)[1:3]

    def send(self, method, path, body=None, **headers):
        """Return the open response. A path that starts with / goes without the token."""
        usual = {"Origin": f"http://{self.host}", "Content-Type": "application/json"}
        sent = {name: value for name, value in (usual | headers).items() if value is not None}
        connection = HTTPConnection(self.host, timeout=60)
        connection.request(method, path if path.startswith("/") else self.root + path, body, sent)
        return connection.getresponse()

    def ask(self, *request, **headers):
        with self.send(*request, **headers) as response:
            body = response.read()
        return SimpleNamespace(status=response.status, headers=response.headers, body=body)

    def json(self, *request):
        answer = self.ask(*request)
        assert answer.status == 200, answer.body
        return json.loads(answer.body)

    def tab(self):
        return "tabs/" + self.json("POST", "tabs")["tab"]

    def upload(self, tab, name, content):
        added = self.json("POST", f"{tab}/files?name={quote(name)}", content)
        return f"{tab}/files/{added['key']}"

    def work(self, file, action, verb="predict", new_file=None, **edits):
        lines = self.ask("POST", f"{file}/{action}", order(verb, new_file, **edits)).body
        return json.loads(lines.splitlines()[-1])["view"]


def order(verb="predict", new_file=None, **edits):
    new_key = new_file and new_file.rpartition("/")[2]
    return json.dumps({"verb": verb, "edits": edits, "newFile": new_key})


@contextmanager
def served(folder):
    """Run `knn-excel app`, with `folder` as its current and its temporary folder."""
    command = [sys.executable, "-m", "knn_excel", "app", "--no-browser"]
    places = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    with subprocess.Popen(
        command, cwd=folder, env=places, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield Server(run, folder)
        finally:
            run.kill()


def soon(is_so, seconds=20):
    deadline = time.monotonic() + seconds
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.05)
    return is_so()

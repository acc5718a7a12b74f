"""A stand-in for the Hugging Face Hub on loopback, with a second server as the store that it redirects to.

Usage: mock_hub.py FOLDER [CERTIFICATE KEY]. It prints the two ports, and serves until standard input closes.
FOLDER/repos/OWNER/NAME holds the main branch of a model. FOLDER/faults.json, read at each request, says how
to misbehave. Requests are listed in FOLDER/requests.jsonl.
"""

import hashlib
import json
import re
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

FOLDER = Path(sys.argv[1])
LARGE = (".safetensors", ".bin", ".pth", ".ckpt")
commits, large_files, servers = {}, {}, {}


def checkout(repository, revision):
    """The commit and its files. Earlier commits stay available."""
    top = FOLDER / "repos" / repository
    if revision in ("main", "refs/pr/1"):
        files = {str(p.relative_to(top)): p.read_bytes() for p in sorted(top.rglob("*")) if p.is_file()}
        revision = hashlib.sha1(repr(files).encode()).hexdigest()
        commits[revision] = files
    return revision, commits.get(revision)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.faults = json.loads((FOLDER / "faults.json").read_text())
        path, authorization = unquote(urlsplit(self.path).path), self.headers["Authorization"]
        record = {
            "server": "hub" if self.server is servers["hub"] else "store",
            "method": self.command,
            "target": self.path,
            "authorization": authorization or "",
            "range": self.headers["Range"] or "",
        }
        with (FOLDER / "requests.jsonl").open("a") as log:
            print(json.dumps(record), file=log)

        if path.startswith("/large/"):
            return self.send_large(large_files[path.removeprefix("/large/")])
        if self.use_up("busy"):
            return self.reply(503, b"busy")
        if self.use_up("hang_ups"):
            return None
        if self.use_up("limited"):
            return self.reply(429, b"slow down", self.faults["limit_headers"])
        if authorization and authorization == f"Bearer {self.faults.get('expired')}":
            return self.reply(401, b"", {"X-Error-Message": "Invalid credentials in Authorization header"})
        if "token" in self.faults and authorization != f"Bearer {self.faults['token']}":
            echo = f"refused {authorization}"
            return self.reply(403, echo.encode(), {"X-Error-Code": "GatedRepo", "X-Error-Message": echo})
        return self.route(path)

    do_HEAD = do_GET

    def route(self, path):
        listing = re.fullmatch(r"/api/models/([^/]+/[^/]+)/revision/(.+)", path)
        match = listing or re.fullmatch(r"(?:/cached)?/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
        if not match or not (FOLDER / "repos" / match[1]).is_dir():
            return self.reply(401, b"", {"X-Error-Code": "RepoNotFound"})
        commit, files = checkout(match[1], match[2])
        if files is None:
            return self.reply(404, b"", {"X-Error-Code": "RevisionNotFound"})
        if listing:
            siblings = [{"rfilename": name} for name in [*files, *self.faults.get("extra_names", [])]]
            return self.reply(
                200, json.dumps({"sha": self.faults.get("sha", commit), "siblings": siblings}).encode()
            )
        return self.send_file(path, commit, files[match[3]])

    def send_file(self, path, commit, data):
        headers = {"X-Repo-Commit": commit}
        if path.endswith(LARGE):
            digest = hashlib.sha256(data).hexdigest()
            large_files[digest] = data
            headers["X-Linked-Etag"] = f'"{self.faults.get("etag", digest)}"'
            headers["X-Linked-Size"] = self.faults.get("size", len(data))
            headers["Location"] = f"http://127.0.0.1:{servers['store'].server_port}/large/{digest}"
            return self.reply(302, b"moved", headers)
        if not path.startswith("/cached/"):
            return self.reply(307, b"moved", headers | {"Location": "/cached" + urlsplit(self.path).path})
        digest = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
        return self.reply(200, data, headers | {"ETag": f'W/"{digest}"'})

    def send_large(self, data):
        if self.use_up("corrupt"):
            data = data[:-1] + bytes([data[-1] ^ 1])
        if self.use_up("overlong"):
            data += b"more"
        status, headers = 200, {"ETag": '"not-a-checksum"'}
        if self.headers["Range"] and not self.faults.get("no_ranges"):
            start = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1])
            status, headers["Content-Range"] = 206, f"bytes {start}-{len(data) - 1}/{len(data)}"
            data = data[start:]
        sent = data[: self.faults["drop_after"]] if self.use_up("drops") else data
        self.reply(status, sent, headers | {"Content-Length": len(data)})

    def use_up(self, fault):
        if self.faults.get(fault, 0) == 0:
            return False
        self.faults[fault] -= 1
        (FOLDER / "faults.json").write_text(json.dumps(self.faults))
        return True

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def main():
    servers.update({name: ThreadingHTTPServer(("127.0.0.1", 0), Handler) for name in ("hub", "store")})
    if len(sys.argv) > 2:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[2:])
        servers["hub"].socket = context.wrap_socket(servers["hub"].socket, server_side=True)
    for server in servers.values():
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print(*(server.server_port for server in servers.values()), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()

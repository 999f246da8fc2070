"""A web server and an S3 bucket on loopback, which misbehave on request. Every key is made up."""

import base64
import hashlib
import hmac
import json
import os
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, quote_plus, unquote
from xml.sax.saxutils import escape

LOOPBACK = "127.0.0.1"
KEY, SECRET, TOKEN, REGION = "MADEUPKEYID", "made/up+Secret42", "madeUpSessionToken42", "eu-north-1"


def private_environment():
    """This process's, without proxies, keys or certificates."""
    unwanted = re.compile(r"(?i)aws_.*|.*_proxy|ssl_cert_.*|curl_.*|netrc")
    return {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}


@dataclass
class Exchange:
    """A request, and the reply that a server's `meddle` may change before it is sent."""

    method: str
    target: str
    asked: object
    status: int = 200
    reason: str | None = None
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    start: int = 0
    cut: int | None = None
    sent: int = 0

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])[1:]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    def reply(self, status, body="", reason=None, **headers):
        self.status, self.body, self.reason = status, body.encode(), reason
        self.headers = {name.replace("_", "-"): text for name, text in headers.items()}

    def carries(self, offset):
        return (
            self.method == "GET"
            and self.status in (200, 206)
            and self.start <= offset < self.start + len(self.body)
        )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, one = self.server, Exchange(self.command, self.path, self.headers)
        with server.lock:
            server.log.append(one)
            server.answer(one)
            server.meddle(one)
            server.waiting += 1
            server.most_waiting = max(server.most_waiting, server.waiting)
        time.sleep(server.delay)
        with server.lock:
            server.waiting -= 1
        self.send_response(one.status, one.reason)
        for name, text in {"Content-Length": len(one.body), **one.headers}.items():
            if text is not None:
                self.send_header(name, text)
        self.end_headers()
        body = memoryview(one.body)[: one.cut if one.method == "GET" else 0]
        for at in range(0, len(body), 16384):
            one.sent += len(body[at : at + 16384])
            self.wfile.write(body[at : at + 16384])
        if one.cut is not None:
            server.after_cut(one)
            self.close_connection = True

    do_HEAD = do_GET

    def handle(self):
        # So that little is sent that is not read.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Serves while it is entered."""

    request_queue_size = 128

    def __init__(self, ranges=True, delay=0, tls=None):
        super().__init__((LOOPBACK, 0), Handler)
        self.ranges, self.delay, self.tls = ranges, delay, tls
        self.files, self.log, self.lock = {}, [], threading.Lock()
        self.connections = self.waiting = self.most_waiting = 0
        self.meddle = self.after_cut = lambda one: None
        self.host = f"{LOOPBACK}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def get_request(self):
        connection, address = super().get_request()
        self.connections += 1
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def put(self, name, content):
        self.files[name] = content, f'"{hashlib.sha256(content).hexdigest()[:32]}"'
        return f"{self.url}/{quote(name)}"

    def put_shapefile(self, path):
        for part in path.parent.glob(f"{path.stem}.*"):
            self.put(part.name, part.read_bytes())
        return f"{self.url}/{quote(path.name)}"

    def answer(self, one):
        if one.path not in self.files:
            return one.reply(404)
        content, tag = self.files[one.path]
        one.body, one.headers = content, {"ETag": tag, "Content-Type": "application/octet-stream"}
        if not self.ranges:
            return None
        one.headers["Accept-Ranges"] = "bytes"
        span = re.fullmatch(r"bytes=(\d*)-(\d*)", one.asked.get("Range", ""))
        if span:
            start = int(span[1]) if span[1] else max(len(content) - int(span[2]), 0)
            if start >= len(content):
                return one.reply(416, Content_Range=f"bytes */{len(content)}")
            self.send_range(one, start, int(span[2]) + 1 if all(span.groups()) else len(content))
        return None

    def send_range(self, one, start, end):
        content = self.files[one.path][0]
        one.status, one.start, one.body = 206, start, memoryview(content)[start:end]
        one.headers["Content-Range"] = f"bytes {start}-{start + len(one.body) - 1}/{len(content)}"

    def drop_at(self, *offsets, then=lambda: None):
        """Hangs up at each of these bytes of the file, once."""
        left = sorted(offsets)

        def meddle(one):
            if ahead := [offset for offset in left if one.carries(offset)]:
                one.cut = ahead[0] - one.start

        def after_cut(one):
            if one.start + one.cut in left:
                left.remove(one.start + one.cut)
                then()

        self.meddle, self.after_cut = meddle, after_cut
        return left

    @property
    def sent(self):
        return sum(one.sent for one in self.log)


class Bucket(Server):
    """As much of S3 as a reader needs, for the one bucket `lake`, with `page_size` keys to a page."""

    def __init__(self, private=False, page_size=3, **options):
        super().__init__(**options)
        self.private, self.page_size = private, page_size
        self.environment = {"AWS_ENDPOINT_URL": self.url, "AWS_REGION": REGION}
        if private:
            self.environment.update(
                AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET, AWS_SESSION_TOKEN=TOKEN
            )

    def store(self, key, content):
        self.put(f"lake/{key}", content)
        return f"s3://lake/{key}"

    def refuse(self, one, status, code, more=""):
        one.reply(
            status,
            f"<Error><Code>{code}</Code><Message>{code}</Message>{more}</Error>",
            Content_Type="application/xml",
        )

    def is_signed(self, one):
        claim = re.fullmatch(
            rf"AWS4-HMAC-SHA256 Credential={KEY}/(\d{{8}}/{REGION}/s3/aws4_request), ?"
            r"SignedHeaders=(\S+?), ?Signature=(\w+)",
            one.asked.get("Authorization", ""),
        )
        if not claim or one.asked["x-amz-security-token"] != TOKEN:
            return False
        scope, names, signature = claim.groups()
        query = "&".join(f"{name}={quote(text, safe='')}" for name, text in sorted(one.query.items()))
        request = [
            one.method,
            quote(f"/{one.path}"),
            query,
            *(f"{name}:{one.asked[name]}" for name in names.split(";")),
            "",
            names,
            str(one.asked["x-amz-content-sha256"]),
        ]
        digest, key = hashlib.sha256("\n".join(request).encode()).hexdigest(), f"AWS4{SECRET}".encode()
        for step in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{one.asked['x-amz-date']}\n{scope}\n{digest}"]:
            key = hmac.digest(key, step.encode(), "sha256")
        return key.hex() == signature

    def answer(self, one):
        if self.private and not self.is_signed(one):
            echo = f"<CanonicalRequest>{one.asked['x-amz-security-token']}</CanonicalRequest>"
            return self.refuse(one, 403, "SignatureDoesNotMatch", echo)
        if one.path.rstrip("/") == "lake":
            return self.list(one, one.query)
        return super().answer(one) if one.path in self.files else self.refuse(one, 404, "NoSuchKey")

    def list(self, one, query):
        prefix, delimiter, coded = (
            query.get("prefix", ""),
            query.get("delimiter"),
            query.get("encoding-type") == "url",
        )
        after = query.get("marker") or query.get("start-after", "")
        if token := query.get("continuation-token"):
            after = base64.b64decode(token)[3:].decode()
        found = {}
        for key in (name[5:] for name in self.files if name[5:].startswith(prefix)):
            end = key.find(delimiter, len(prefix)) + 1 if delimiter else 0
            found[key[: end or None]] = None if end else self.files[f"lake/{key}"]
        keys = sorted(key for key in found if key > after)
        page = keys[: min(self.page_size, int(query.get("max-keys", 1000)))]
        spell = (lambda key: quote_plus(key, safe="/")) if coded else escape
        parts = [
            f"<Name>lake</Name><Prefix>{spell(prefix)}</Prefix><KeyCount>{len(page)}</KeyCount>",
            f"<IsTruncated>{json.dumps(page != keys)}</IsTruncated>",
            "<EncodingType>url</EncodingType>" * coded,
        ]
        if page != keys:
            token = base64.b64encode(b"\xfb\xff\xfe" + page[-1].encode()).decode()  # It starts with + and /.
            parts.append(
                f"<NextContinuationToken>{token}</NextContinuationToken>"
                if "list-type" in query
                else f"<NextMarker>{spell(page[-1])}</NextMarker>"
            )
        parts += [
            f"<Contents><Key>{spell(key)}</Key><LastModified>2020-01-01T00:00:00.000Z</LastModified>"
            f"<ETag>&quot;{found[key][1][1:-1]}&quot;</ETag><Size>{len(found[key][0])}</Size></Contents>"
            for key in page
            if found[key]
        ]
        parts += [
            f"<CommonPrefixes><Prefix>{spell(key)}</Prefix></CommonPrefixes>"
            for key in page
            if not found[key]
        ]
        one.reply(
            200,
            f'<?xml version="1.0" encoding="UTF-8"?>\n<ListBucketResult>{"".join(parts)}</ListBucketResult>',
            Content_Type="application/xml",
        )

"""Serve a folder over HTTPS on loopback, and print the port. Each request is added to `requests.txt`.

Under /flaky/, a file first fails and then breaks off half way. Under /denied/, everything is forbidden.
"""

import ssl
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

requests: Counter[str] = Counter()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with open("requests.txt", "a") as log:
            print(self.path, file=log)
        requests[self.path] += 1
        _, manner, name = self.path.split("/", 2)
        file = Path(sys.argv[1], name)
        attempt = requests[self.path] if manner == "flaky" else 3
        if manner == "denied" or not file.is_file() or attempt == 1:
            self.send_error(403 if manner == "denied" else 503 if file.is_file() else 404)
            return
        contents = file.read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(contents)))
        self.end_headers()
        self.wfile.write(contents[: len(contents) // 2] if attempt == 2 else contents)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()

"""Runs on a host, as RKE2's download site on its loopback. Usage: FOLDER PORT VERSION"""

import os
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

folder, port, version = sys.argv[1:]


class Site(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/channels/stable":
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", f"/{version}")
        return self.end_headers()

    def translate_path(self, path):
        """A release's page has no slash at its end, and must not be redirected to one."""
        found = super().translate_path(path)
        return f"{found}/install.sh" if path == f"/{version}" else found


os.chdir(folder)
ThreadingHTTPServer(("127.0.0.1", int(port)), Site).serve_forever()

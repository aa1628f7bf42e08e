"""A package index on loopback, for pip, uv, npm and pnpm. Its packages are made on demand."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PACKAGES = {"shout": ("1.0.0", "2.0.0"), "whisper": ("1.0.0",), "echo": ("1.0.0",)}
NEEDS = {"whisper": ["echo"]}
"""Each has `VERSION` and a program of its name. Only a first version has the module `old`."""


@cache
def wheel(name, version):
    about = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in NEEDS.get(name, ()))
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}\ndef main():\n    print(VERSION)\n",
        **({f"{name}/old.py": ""} if version == "1.0.0" else {}),
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name}-version = {name}:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


def _manifest(name, version):
    needs = dict.fromkeys(NEEDS.get(name, ()), "^1.0.0")
    program = {f"{name}-version": "cli.js"}
    return {"name": name, "version": version, "dependencies": needs, "bin": program}


@cache
def tarball(name, version):
    needs = "".join(f"require('{each}');\n" for each in NEEDS.get(name, ()))
    files = {
        "package.json": json.dumps(_manifest(name, version)),
        "index.js": f"{needs}exports.VERSION = '{version}';\n",
        "cli.js": "#!/usr/bin/env node\nconsole.log(require('./index.js').VERSION);\n",
        **({"old.js": ""} if version == "1.0.0" else {}),
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    @property
    def env(self):
        """The variables that point every package manager here."""
        simple = f"{self.url}/simple"
        python = {"PIP_INDEX_URL": simple, "UV_DEFAULT_INDEX": simple, "UV_NO_CONFIG": "1"}
        quiet = dict.fromkeys(("npm_config_audit", "npm_config_update_notifier"), "false")
        quiet |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_CONFIG_FILE": "/dev/null"}
        return {**python, **quiet, "npm_config_registry": f"{self.url}/npm/"}

    def page(self, path):
        match path.strip("/").split("/"):
            case ["simple", name] if name in PACKAGES:
                files = (f"/wheel/{name}/{v}/{name}-{v}-py3-none-any.whl" for v in PACKAGES[name])
                links = (f'<a href="{file}">{file.rpartition("/")[2]}</a>' for file in files)
                return "text/html", "".join(links).encode()
            case ["wheel", name, version, _]:
                return "application/zip", wheel(name, version)
            case ["npm", name] if name in PACKAGES:
                versions = {version: self._release(name, version) for version in PACKAGES[name]}
                about = {"name": name, "dist-tags": {"latest": max(versions)}, "versions": versions}
                return "application/json", json.dumps(about).encode()
            case ["npm", name, "-", file]:
                return "application/gzip", tarball(name, file[len(name) + 1 : -len(".tgz")])
        return None

    def _release(self, name, version):
        digest = base64.b64encode(hashlib.sha512(tarball(name, version)).digest()).decode()
        file = f"{self.url}/npm/{name}/-/{name}-{version}.tgz"
        dist = {"tarball": file, "integrity": f"sha512-{digest}"}
        return {**_manifest(name, version), "dist": dist}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        kind, body = (page := self.server.page(self.path)) or ("application/json", b"{}")
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass

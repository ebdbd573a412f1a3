import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download

from ml_core.errors import InputError
from ml_core.training.backbones import Backbone

SIZE = 1000


@pytest.mark.parametrize(("sent", "message"), [(0, "was interrupted"), (SIZE, "are damaged")])
def test_a_download_that_goes_wrong_is_explained(monkeypatch, tmp_path, sent, message):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name, value in {"ETag": '"abc"', "X-Repo-Commit": "a" * 40, "Content-Length": SIZE}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"x" * sent)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", site)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", site + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(file_download.time, "sleep", lambda seconds: None)
        with pytest.raises(InputError, match=message):
            Backbone("resnet18.a1_in1k", 32)
        hub.shutdown()

"""What an S3 service is sent."""

import threading

from moto.server import create_backend_app
from werkzeug.serving import make_server

from tests import programs

USE_THE_BUCKET = """
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage as bucket
from studyapp import storage
bucket.bucket.create()
for size in (10, 9 * 2**20):  # the second goes in parts
    assert bucket.open(bucket.save("folder/file", ContentFile(bytes(size)))).read() == bytes(size)
storage.delete_folder("folder")
"""


def test_it_gets_only_its_own_credentials_and_no_header_that_only_amazon_takes(tmp_path):
    s3, received = create_backend_app("s3"), []

    def recording(environ, start_response):
        received.append({key: value for key, value in environ.items() if key.startswith(("HTTP_", "QUERY_"))})
        return s3(environ, start_response)

    server = make_server("127.0.0.1", 0, recording, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    (tmp_path / "credentials").write_text("[turk]\naws_access_key_id = turk-id\naws_secret_access_key = turk-secret")
    variables = {
        "SETWISE_STORAGE_URL": "s3://lab/setwise",
        "SETWISE_S3_ENDPOINT": f"http://127.0.0.1:{server.port}",
        "SETWISE_S3_KEY_ID": "bucket-id",
        "SETWISE_S3_SECRET": "dummy",
        "AWS_ACCESS_KEY_ID": "turk-id",
        "AWS_SECRET_ACCESS_KEY": "turk-secret",
        "AWS_SESSION_TOKEN": "turk-token",
        "AWS_PROFILE": "turk",
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        "AWS_CONFIG_FILE": str(tmp_path / "no-config"),
        "NO_PROXY": "127.0.0.1",
    }
    try:
        result = programs.run("shell", "-c", USE_THE_BUCKET, home=tmp_path / "home", **variables)
    finally:
        server.shutdown()
    assert result.returncode == 0, result.stderr
    assert any("partNumber=2" in request["QUERY_STRING"] for request in received)
    for request in received:
        assert "Credential=bucket-id/" in request["HTTP_AUTHORIZATION"]
        assert [word for word in ("turk", "checksum", "aws-chunked") if word in str(request).lower()] == []

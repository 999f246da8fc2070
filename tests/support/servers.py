"""Throwaway servers. Each listens on loopback only, and points its client in the sandbox at itself."""

import json
import secrets
import signal
import subprocess
from pathlib import Path
from typing import Any

from recipes import LOOPBACK, Sandbox, free_ports, program


def _prepare(words: list[str], home: dict[str, Any]) -> None:
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **home)
    if result.returncode:
        raise AssertionError(result.stdout.decode(errors="replace"))


def start_s3(box: Sandbox) -> None:
    """SeaweedFS, as the rclone remote `store` and as where s3:// leads, with the bucket `maps`."""
    home = box.server_home("s3", unprivileged=False)
    key, secret = "shapemill", secrets.token_hex(16)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (home["cwd"] / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    for part in (
        "master",
        "volume",
        "filer",
        "s3",
    ):  # It leaves these behind, and has no option to move them.
        box.callback(
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink, missing_ok=True
        )
    words = [program("weed"), "server", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"]
    words += [f"-{name}={port}" for name, port in ports.items()]
    words += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
    words += ["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"]
    words += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]

    # Given keys and an endpoint, rclone has no reason to look for a cloud's metadata service.
    (box.dir / "rclone.conf").write_text(
        "[store]\ntype = s3\nprovider = SeaweedFS\nenv_auth = false\nregion = us-east-1\n"
        f"access_key_id = {key}\nsecret_access_key = {secret}\nendpoint = http://{LOOPBACK}:{ports['s3.port']}\n"
    )
    box.env.update(RCLONE_CONFIG=str(box.dir / "rclone.conf"), AWS_EC2_METADATA_DISABLED="true")
    box.env.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret)
    box.env.update(AWS_ENDPOINT_URL=f"http://{LOOPBACK}:{ports['s3.port']}")
    upload = "echo up | rclone rcat --retries 1 --low-level-retries 1 store:maps/up"
    box.serve(words, home, box.succeeds(f"{upload} && rclone deletefile store:maps/up"))


def start_mariadb(box: Sandbox) -> None:
    """With the database `maps`."""
    home = box.server_home("mariadb", unprivileged=True)
    (port,) = free_ports(1)
    common = [
        "--no-defaults",
        f"--datadir={home['cwd']}/data",
        "--skip-name-resolve",
        "--innodb-log-file-size=8M",
    ]
    _prepare([program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"], home)
    client = [program("mariadb"), "--no-defaults", "--protocol=tcp", f"--host={LOOPBACK}", f"--port={port}"]
    box.command("mariadb", *client, "--user=root")
    words = [program("mariadbd"), *common, f"--bind-address={LOOPBACK}", f"--port={port}", "--socket=socket"]
    box.serve([*words, "--feedback=OFF"], home, box.succeeds("mariadb -e 'CREATE DATABASE maps'"))


def start_postgres(box: Sandbox) -> None:
    """With the database `maps`."""
    home = box.server_home("postgres", unprivileged=True)
    (port,) = free_ports(1)
    _prepare([program("initdb"), "-D", "data", "-U", "mill", "-A", "trust", "-E", "UTF8", "--no-sync"], home)
    box.command("psql", program("psql"), "--no-psqlrc", "-h", LOOPBACK, "-p", port, "-U", "mill")
    words = [program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
    box.serve(words, home, box.succeeds("psql -d postgres -c 'CREATE DATABASE maps'"), stop=signal.SIGINT)

"""Makes certificates with the openssl program."""

import subprocess


def make_certificates(folder):
    """Writes NAME.pem and NAME.key for: ca, which signs server and client, and stranger."""

    def make(name, *options):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
        subprocess.run(
            [*command.split(), *files, *options], cwd=folder, check=True, capture_output=True
        )

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca")
    make("stranger")
    make("server", *signed, "-addext", "subjectAltName=DNS:plant.test,IP:127.0.0.1")
    make("client", *signed)
    return folder

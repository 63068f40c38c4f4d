"""Certificates for servers on loopback. Each is a key and its certificate."""

import base64
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def issue(name, issuer=None, authority=True):
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    signer, above = (issuer[0], issuer[1].subject) if issuer else (key, subject)
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(above, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.BasicConstraints(authority, None), True)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    return key, builder.sign(signer, hashes.SHA256())


def server_context(authority, folder):
    key, certificate = issue("api", authority, authority=False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "server.pem").write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context


def trusting(authority):
    """For a kubeconfig's cluster."""
    return {"certificate-authority-data": base64.b64encode(authority[1].public_bytes(Encoding.PEM)).decode()}

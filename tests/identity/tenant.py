"""A tenant shaped like Microsoft Entra ID, on loopback, with a throw-away certificate authority."""

import base64
import contextlib
import hashlib
import html
import ipaddress
import json
import re
import secrets
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

TENANT, CLIENT, CLIENT_SECRET = "contoso", "client-1", "s3cret~value.of-the-app"
SCOPE = "api://agent/.default"


def encoded(data):
    raw = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def jwt(**claims):
    return f"{encoded({'alg': 'none'})}.{encoded(claims)}.{secrets.token_urlsafe(12)}"


def write_certificates(folder):
    """Writes ca.pem, and server.pem with its key."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def issue(name, public_key, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={n}") for n in (name, "Test CA"))
        start = datetime.now(UTC) - timedelta(hours=1)
        builder = x509.CertificateBuilder(
            issuer, subject, public_key, x509.random_serial_number(), start, start + timedelta(days=1)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    # Python verifies strictly, so the certificates need key identifiers and the authority a key usage.
    identifier = x509.SubjectKeyIdentifier.from_public_key(authority_key.public_key())
    issued_by = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(identifier)
    signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    authority = (x509.BasicConstraints(True, None), identifier, signs_certificates)
    (folder / "ca.pem").write_bytes(issue("Test CA", authority_key.public_key(), *authority))
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH])
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(
        issue("127.0.0.1", key.public_key(), names, usage, issued_by) + private
    )


def refusal(error, code, text):
    return 400, {"error": error, "error_description": f"AADSTS{code}: {text} Trace ID: 1 Correlation ID: 2"}


class Tenant:
    """Refresh tokens work once, which shows any process that overwrites another's."""

    def __init__(self):
        self.url = None
        self.lifetime = 3600
        self.person = "ada@contoso.example"
        self.approves_codes = True
        self.blocks_codes = False
        """As security defaults do."""
        self.declines = False
        self.redirect_uris = ["http://localhost"]
        self.outage = 0
        """How many of the next token requests get HTTP 503."""
        self.grants = []
        self.access_tokens = {}
        self.refresh_tokens = {}
        self.issued = []
        self.other_hosts = []
        self._codes = {}

    def settings(self, kind="user", **more):
        secret = {"client_secret": CLIENT_SECRET} if kind == "application" else {}
        ids = {"tenant_id": TENANT, "client_id": CLIENT, "authority": self.url, "scope": SCOPE}
        return {"kind": kind} | ids | secret | more

    def holder(self, token):
        """Whose token it is, if it is good."""
        claims = self.access_tokens.get(token.removeprefix("Bearer "))
        return claims["sub"] if claims and claims["exp"] > time.time() else None

    def answer(self, path, form):
        base = f"{self.url}/{TENANT}"
        match path.removeprefix(f"/{TENANT}"):
            case "/v2.0/.well-known/openid-configuration":
                paths = {"authorization": "authorize", "token": "token", "device_authorization": "devicecode"}
                endpoints = {f"{name}_endpoint": f"{base}/oauth2/v2.0/{end}" for name, end in paths.items()}
                return 200, endpoints | {"issuer": f"{base}/v2.0"}
            case "/oauth2/v2.0/authorize":
                return self._authorize(form)
            case "/oauth2/v2.0/devicecode":
                codes = {"device_code": self._code(form), "user_code": "WDJB-MJHT"}
                return 200, codes | {
                    "verification_uri": f"{self.url}/device",
                    "expires_in": 900,
                    "interval": 1,
                }
            case "/oauth2/v2.0/token":
                return self._token(form)
        return refusal("invalid_tenant", 90002, "Tenant not found.")

    def _authorize(self, form):
        back = form["redirect_uri"]
        if re.sub(r"^(http://localhost):\d+", r"\1", back) not in self.redirect_uris:
            return refusal("invalid_request", 50011, "The redirect URI does not match those configured.")
        declined = refusal("access_denied", 65004, "User declined to consent to access the app.")[1]
        fields = (declined if self.declines else {"code": self._code(form)}) | {"state": form["state"]}
        if form.get("response_mode") != "form_post":
            return 302, f"{back}/?{urlencode(fields)}"
        inputs = "".join(f'<input name="{k}" value="{html.escape(v)}">' for k, v in fields.items())
        return 200, f'<form method="post" action="{back}">{inputs}</form>'

    def _code(self, form):
        code = secrets.token_urlsafe()
        self._codes[code] = form
        return code

    def _token(self, form):
        if self.outage:
            self.outage -= 1
            return 503, "down"
        if form["client_id"] != CLIENT:
            return refusal("unauthorized_client", 700016, "Application was not found in the directory.")
        grant = form["grant_type"].rpartition(":")[2]
        self.grants.append(grant)
        if grant == "client_credentials":
            if form["client_secret"] != CLIENT_SECRET:
                return refusal("invalid_client", 7000215, "Invalid client secret provided.")
            if form["scope"] == f"{CLIENT}/.default":
                return refusal("invalid_grant", 501051, "The application is not assigned to a role.")
            return 200, self._access(CLIENT, form["scope"])
        if grant == "refresh_token":
            person = self.refresh_tokens.pop(form["refresh_token"], None)
            if not person:
                return refusal("invalid_grant", 700082, "The refresh token has expired due to inactivity.")
            return 200, self._signed_in(person, form)
        asked = self._codes.get(form["code"])
        if not asked:
            return refusal("invalid_grant", 54005, "OAuth2 Authorization code was already redeemed.")
        if grant == "device_code" and self.blocks_codes:
            return refusal("invalid_grant", 530035, "Access has been blocked by security defaults.")
        if grant == "device_code" and not self.approves_codes:
            return refusal("authorization_pending", 70016, "Authorization is pending.")
        if grant == "authorization_code":
            assert asked["code_challenge"] == encoded(hashlib.sha256(form["code_verifier"].encode()).digest())
            assert self._codes.pop(form["code"])["redirect_uri"] == form["redirect_uri"]
        return 200, self._signed_in(self.person, asked)

    def _access(self, subject, scope):
        claims = {"sub": subject, "scp": scope, "exp": time.time() + self.lifetime}
        token = jwt(**claims)
        self.access_tokens[token] = claims
        self.issued.append(token)
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}

    def _signed_in(self, person, asked):
        refresh, now = secrets.token_urlsafe(), int(time.time())
        self.refresh_tokens[refresh] = person
        self.issued.append(refresh)
        claims = {
            "iss": f"{self.url}/{TENANT}/v2.0",
            "aud": CLIENT,
            "sub": person,
            "iat": now,
            "exp": now + 99,
        }
        return self._access(person, asked["scope"]) | {
            "scope": asked["scope"],
            "refresh_token": refresh if "offline_access" in asked["scope"] else None,
            "id_token": jwt(**claims, preferred_username=person, nonce=asked.get("nonce")),
            "client_info": encoded({"uid": person.partition("@")[0], "utid": TENANT}),
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, answer = self.server.tenant.answer(address.path, dict(parse_qsl(body or address.query)))
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        if status == 302:
            self.send_header("Location", answer)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def do_CONNECT(self):
        self.server.tenant.other_hosts.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def listening(tenant, certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tenant = tenant
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def tenant(tmp_path_factory, monkeypatch):
    """A tenant, with an empty TURNPROOF_HOME. A proxy refuses calls to other hosts, which fail the test."""
    folder, tenant = tmp_path_factory.mktemp("tenant"), Tenant()
    write_certificates(folder)
    with listening(tenant, folder / "server.pem") as tenant.url, listening(tenant) as proxy:
        for name, value in (
            ("https_proxy", proxy),
            ("all_proxy", proxy),
            ("no_proxy", "127.0.0.1,localhost"),
        ):
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(folder / "ca.pem"))
        monkeypatch.setenv("TURNPROOF_HOME", str(folder / "home"))
        monkeypatch.delenv("TURNPROOF_SECRET_KEY", raising=False)
        yield tenant
    assert not tenant.other_hosts

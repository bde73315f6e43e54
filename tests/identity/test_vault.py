import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from turnproof.identity.vault import Undecryptable, Vault, new_key
from turnproof.model.errors import TurnproofError


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("TURNPROOF_SECRET_KEY", raising=False)
    return tmp_path / "home"


def test_first_users_at_once_agree_on_one_key():
    with ThreadPoolExecutor(8) as threads:
        ciphertexts = list(threads.map(lambda n: Vault.of_user().encrypt(f"pässword {n}"), range(8)))
    assert [Vault.of_user().decrypt(text) for text in ciphertexts] == [f"pässword {n}" for n in range(8)]


@pytest.mark.skipif(os.name == "nt", reason="the profile folder's own access list protects it")
def test_only_its_owner_can_read_the_key(home):
    Vault.of_user()
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_a_new_key_goes_in_front_and_the_old_one_can_then_go(monkeypatch, home):
    old, new = new_key(), new_key()
    stored = Vault([old]).encrypt("secret")
    monkeypatch.setenv("TURNPROOF_SECRET_KEY", f"{new}, {old}")
    assert Vault([new]).decrypt(Vault.of_user().rotate(stored)) == "secret"
    assert not home.exists()
    with pytest.raises(Undecryptable, match="Put the old key back"):
        Vault([new]).decrypt(stored)


def test_a_key_as_openssl_writes_it_is_taken():
    plain, url_safe = (f"{signs * 21}A=" for signs in ("+/", "-_"))
    assert Vault([url_safe]).decrypt(Vault([plain]).encrypt("secret")) == "secret"


def test_a_bad_key_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("TURNPROOF_SECRET_KEY", "hunter2")
    with pytest.raises(TurnproofError, match=r"TURNPROOF_SECRET_KEY must hold.*openssl rand") as raised:
        Vault.of_user()
    assert "hunter2" not in str(raised.value)


def test_a_damaged_key_file_is_never_replaced(home):
    home.mkdir()
    (home / "secret.key").write_bytes(b"")
    with pytest.raises(TurnproofError, match=r"secret\.key must hold"):
        Vault.of_user()
    assert (home / "secret.key").read_bytes() == b""


def test_a_home_that_cannot_be_used_names_the_way_out(home):
    home.write_bytes(b"a file")
    with pytest.raises(TurnproofError, match="Set TURNPROOF_HOME"):
        Vault.of_user()

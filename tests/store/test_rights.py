import psycopg
import pytest
from sqlalchemy import make_url

from turnproof.store.database import StoreError
from turnproof.store.store import Store


@pytest.mark.parametrize(
    ("role", "revoked"), [("no_create", "CREATE"), ("no_usage", "ALL"), ("no_read", None)]
)
def test_a_role_without_rights_is_told_which_it_needs(postgres, role, revoked):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'a-password'")
        if revoked:
            connection.execute(f"REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
        else:
            Store(url).close()
    limited = make_url(url).set(username=role, password="a-password").render_as_string(hide_password=False)
    with pytest.raises(StoreError, match="grant it CREATE on the schema") as refused:
        Store(limited)
    assert not refused.value.passing and "a-password" not in str(refused.value)

import pytest

from tests.judges.builtin import tiny_model


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    return tiny_model.publish(tmp_path_factory.mktemp("tiny") / "published")


@pytest.fixture(scope="session")
def tiny_models(published):
    """A folder of models whose built-in judge is tiny."""
    return tiny_model.install(published, published.parent / "models")

"""JMESPath expressions, as settings of agents and checks."""

from typing import Annotated

import jmespath
from pydantic import AfterValidator


def _compiles(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except ValueError:
        raise ValueError(f'"{expression}" is not a JMESPath expression, such as choices[0].text') from None
    return expression


JmesPath = Annotated[str, AfterValidator(_compiles)]

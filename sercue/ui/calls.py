"""How a widget's script calls Python. The calls skip Gradio's queue, so a click answers at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gradio as gr
import pandas as pd
from fastapi import Response
from pydantic import ValidationError, validate_call
from pydantic_core import to_json

from sercue.errors import SercueError
from sercue.ui import access

Json = dict[str, Any]
Call = Callable[..., Json]


@dataclass(frozen=True)
class Upload:
    """A file that the script has sent; `recorder.received_file` checks it."""

    path: str
    name: str


def served(call: Call) -> Callable[..., Response]:
    """`call(visitor, **values)` as a server function, its values checked against its annotations.

    A SercueError is answered as `{"refusal": message}`.
    """
    checked = validate_call(call)

    def answer(values: Json, request: gr.Request) -> Response:
        try:
            if not isinstance(values, dict):
                raise SercueError(f"{call.__name__} takes an object of named values.")
            content = checked(access.visitor(request), **values)
        except SercueError as error:
            content = {"refusal": str(error)}
        except ValidationError as error:
            fault = error.errors()[0]
            content = {"refusal": f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."}
        body = to_json(content, inf_nan_mode="null", fallback=_plain)
        return Response(body, media_type="application/json")

    answer.__name__ = call.__name__
    return answer


def _plain(value: Any) -> Any:
    """A table as its rows, each with its index as `name`, and NumPy's values as Python's."""
    if isinstance(value, pd.DataFrame):
        return value.reset_index(names="name").to_dict("records")
    return value.tolist()

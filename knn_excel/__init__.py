"""k-nearest neighbors for analysts who live in Excel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knn_excel.errors import KnnError

if TYPE_CHECKING:
    from knn_excel.api.filling import fill
    from knn_excel.api.lookalikes import similar
    from knn_excel.api.predicting import predict
    from knn_excel.model.nearest import nearest

__version__ = "0.1.0"
__all__ = ["KnnError", "fill", "nearest", "predict", "similar"]

# Loaded on first use, so that `knn-excel --help` does not wait for NumPy.
_HOMES = {
    "fill": "api.filling",
    "nearest": "model.nearest",
    "predict": "api.predicting",
    "similar": "api.lookalikes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

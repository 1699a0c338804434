"""The classify template."""

from knn_excel.templates import classic
from knn_excel.templates.examples import bag_shop


def build() -> bytes:
    return classic.build(bag_shop(), "Will this customer buy a bag?", k=7)

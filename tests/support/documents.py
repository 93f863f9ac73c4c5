"""Small documents, as their programs save them."""

import base64
import json
import random

PICTURE = base64.b64encode(random.Random(0).randbytes(50_000)).decode()


def notebook():
    def code(name, source, *outputs):
        fields = {"execution_count": 1, "id": name, "metadata": {"tags": [name]}, "outputs": list(outputs)}
        return {"cell_type": "code", **fields, "source": source}

    plot = {"data": {"image/png": PICTURE, "text/plain": ["<Figure>"]}, "metadata": {}}
    return {
        "cells": [
            {"cell_type": "markdown", "id": "title", "metadata": {}, "source": ["# Año"]},
            code("plot", ['name = "sales"\n', "plot(name)"], {**plot, "output_type": "display_data"}),
            code("say", ['print("hello")'], {"name": "stdout", "output_type": "stream", "text": ["hello\n"]}),
        ],
        "metadata": {"kernelspec": {"display_name": "Python 3", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def as_jupyter_saves(plain):
    return json.dumps(plain, indent=1, ensure_ascii=False) + "\n"


def pdf(*pages):
    """One line of text on each page."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        drawing = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]{font}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode()

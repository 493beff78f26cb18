"""The JSON Schema of a matrix file."""

import json

import jsonschema
import pytest
import yaml

from orchestrator.matrix.schema import matrix_schema
from orchestrator.pipeline.matrices import open_matrix
from support.project import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("matrices/*.yaml")), ids=lambda path: path.name)
def test_shipped_matrices_load_and_fit_the_schema(path):
    assert open_matrix(path).cells
    tree = json.loads(json.dumps(yaml.safe_load(path.read_bytes())))
    jsonschema.validate(tree, matrix_schema())


def test_the_schema_rejects_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError, match="pakages"):
        jsonschema.validate({"environments": {"a": {"pakages": []}}, "suites": {}}, matrix_schema())

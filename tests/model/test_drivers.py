"""Comparing driver versions across their spellings."""

import pytest

from orchestrator.model.drivers import driver_fits


@pytest.mark.parametrize(
    ("found", "wanted", "fits"),
    [
        ("26.18.38308.1", "1.15.38308+1", True),
        ("1.15.38308+1", "26.18.38308.1", True),
        ("1.15.38308+1", "26.18.38308.2", False),
        ("1.6.32224.500000", "24.52.32224.5", True),
        ("6.14.0-28-generic", ">=6.10", True),
        ("1.6.33578", ">=26.18.38308.1", False),
        ("1.15.38308+1", ">=25.18.33578.6", True),
        ("26.18.38308.1", ">=26.5", True),
        ("1.15.38308+1", "<26.5", False),
        ("32.0.101.6881", "32.0.101.6881", True),
        ("32.0.101.6881", "6881", True),
        ("32.0.101.6881", ">=101.6900", False),
        ("32.0.101.10000", ">=32.0.101.6881", True),
        ("26.18.38308.1", "<32.0.101.6881", False),
        ("550.54.15", ">=535,<560", True),
        ("550.54.15", "550.5", False),
    ],
)
def test_one_driver_has_several_spellings(found, wanted, fits):
    assert driver_fits([found], wanted) == fits

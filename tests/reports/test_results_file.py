"""The lines of results.jsonl."""

import io
import json

from orchestrator.model.attempt import Attempt, Result
from orchestrator.reports.results_file import result_fields, write_results
from support.hostile import TEXTS


def test_lines_that_share_their_text_keep_their_own_fields():
    texts = [*TEXTS, '"id": null, "duration": null']
    results = [
        Result(
            "e",
            "s",
            "",
            [Attempt("a.py", name, "skipped", duration=number / 7, message=text)],
            "ok",
        )
        for text in texts
        for number, name in enumerate(texts)
    ]
    write_results(file := io.BytesIO(), results)
    assert file.getvalue().decode().splitlines() == [
        json.dumps(result_fields(each)) for each in results
    ]

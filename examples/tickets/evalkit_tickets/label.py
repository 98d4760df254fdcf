"""The judge: is the label in the answer the one in the reference?"""

import json

from evalkit import Case, Grade, Judge, Transcript


class Label(Judge):
    """The answer holds the same label as the reference."""

    name = "label"
    checks = ("reference",)

    class Options(Judge.Options):
        field: str = "label"

    options: Options

    def skips(self, case: Case) -> str | None:
        return None if self._expected(case) else f"The reference holds no {self.options.field}."

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        expected, given = self._expected(case), self._read(transcript.response)
        if given == expected:
            return Grade(score=1)
        if given is None:
            return Grade(score=0, reasons=[f"The answer is no JSON with a {self.options.field}."])
        return Grade(score=0, reasons=[f"Labelled {given}, but it belongs to {expected}."])

    def _expected(self, case: Case) -> str | None:
        return self._read(case.turns[-1].reference or "") if case.turns else None

    def _read(self, text: str) -> str | None:
        # Some models fence their JSON even under an output schema.
        bare = text.strip().removeprefix("```json").strip("`")
        try:
            label = json.loads(bare)[self.options.field]
        except (ValueError, KeyError, TypeError):
            return None
        return label if isinstance(label, str) else None

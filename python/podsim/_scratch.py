"""The temporary folder in which programs and arrays cross to C, and which users never see."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from podsim._library import Error
from podsim._report import Report

USER_DEFINED = 2  # numpy.dtype.isbuiltin, of a type that a library such as ml_dtypes adds


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names: dict[str, str] = {}  # what an error calls each file

    def save_program(self, function_name: str, text: str) -> Path:
        stem = re.sub(r"\W", "", function_name, flags=re.ASCII)[:100] or "function"
        path = self.folder / f"{stem}.mlir"
        path.write_text(text, encoding="utf-8")
        return path

    def save_arrays(self, arrays: Iterable[tuple[str, ArrayLike]]) -> list[Path]:
        """Each array comes with the name by which an error should call it."""
        paths = []
        for index, (name, given) in enumerate(arrays):
            array = np.asarray(given)
            if array.dtype.isbuiltin == USER_DEFINED:  # .npy has no name for bf16 and fp8
                array = array.astype("float32")
            paths.append(self.folder / f"in{index}.npy")
            np.save(paths[-1], array, allow_pickle=False)
            self._names[str(paths[-1])] = name
        return paths

    def _hide_in_json(self, text: str) -> str:
        """JSON may or may not escape a slash, and what is not ASCII."""
        for is_ascii in True, False:
            prefix = json.dumps(f"{self.folder}/", ensure_ascii=is_ascii)[1:-1]
            text = text.replace(prefix, "").replace(prefix.replace("/", "\\/"), "")
        return text

    def _hide_in_file(self, path: Path) -> None:
        if not path.is_file():
            return
        draft = path.with_name(f".{self.folder.name}")
        try:
            draft.write_bytes(self._hide_in_json(path.read_bytes().decode()).encode())
            shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _hide_in_report(self, report: Report) -> Report:
        keys = dict(report)
        if any(Path(path).parent == self.folder for path in keys.get("written", ())):
            del keys["written"]
        for key in keys.keys() & {"report_file", "trace_file"}:
            self._hide_in_file(Path(keys[key]).resolve())
        return Report(json.loads(self._hide_in_json(json.dumps(keys))))

    def hidden_from(self, run: Callable[[], Report]) -> Report:
        """Leaves the folder's name out of the run's report, page, trace and error."""
        try:
            return self._hide_in_report(run())
        except Error as error:
            message = str(error)
            for path, name in self._names.items():
                message = re.sub(f"(--in:? )?{re.escape(path)}", name.replace("\\", "/"), message)
            report = error.report and self._hide_in_report(error.report)
            raise type(error)(message.replace(f"{self.folder}/", ""), report) from None


@contextmanager
def scratch_folder() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="podsim-") as name:
        yield Scratch(Path(name))

"""Read a repository's files by their paths: from a local copy, or from a pinned download that is kept."""

import os
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from apieval.benchmarks import hub, tables
from apieval.benchmarks.suites import NoFiles
from apieval.notes import Note
from apieval.types import Json

HOSTS = {
    "github": "https://raw.githubusercontent.com/{repo}/{commit}/{path}",
    "chakki": "https://s3-ap-northeast-1.amazonaws.com/dev.tech-sketch.jp/chakki/public/{path}",
    "jaqket": "https://jaqket.s3.ap-northeast-1.amazonaws.com/{path}",
    "alt": "https://{repo}/{path}",
    "wikicorpus": "https://{repo}/src/{path}",
}
Choose = Callable[[list[str]], list[str]]


class Repository(NamedTuple):
    folder: str  # its name within a folder that holds several data sets
    name: str  # ORG/NAME, or the address of a site
    commit: str
    licence: str = "CC BY-SA 4.0"
    host: str = "github"


def download(repository: Repository, path: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "apieval"
    target = cache / repository.folder / repository.commit / path
    if target.exists():
        return target
    if repository.host == "hub":
        ((file,),), _ = hub.download(repository.name, repository.commit, [path])
        return file
    import httpx

    url = HOSTS[repository.host].format(repo=repository.name, commit=repository.commit, path=path)
    try:
        response = httpx.get(url, follow_redirects=True, timeout=httpx.Timeout(30, connect=5))
        if not response.is_success:
            raise OSError(f"HTTP {response.status_code}")
        target.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that an interrupt never leaves half a file to be trusted later.
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as partial:
            partial.write(response.content)
        return Path(partial.name).replace(target)
    except (httpx.HTTPError, OSError) as error:
        raise NoFiles(f"Cannot download {url}: {error}. Pass a copy of {repository.name} with --data.") from error


def _is_content(path: Path) -> bool:
    return not path.name.startswith("._")  # macOS puts one of these beside each file that it copies


@dataclass
class Files:
    """A data set's files, by their paths upstream."""

    repository: Repository
    data: Path | None
    last: Path | None = None  # the file to name if its content turns out to be wrong
    warnings: list[Note | str] = field(default_factory=list)

    def folders(self) -> list[Path]:
        """`--data` is the data set's folder, a folder or file within that, or its parent."""
        if not self.data:
            return []
        base = self.data.parent if self.data.is_file() else self.data
        return [base / self.repository.folder, base / self.repository.name.split("/")[-1], base]

    def find(self, path: str) -> Path | None:
        if not self.data:
            return download(self.repository, path)
        parts = path.split("/")
        places = (folder.joinpath(*parts[at:]) for folder in self.folders() for at in range(len(parts)))
        return next((place for place in places if place.is_file()), None)

    def missing(self, what: str) -> NoFiles:
        return NoFiles(
            f"--data {self.data} does not hold {what} of {self.repository.name}. "
            "Check the path, or omit --data to download."
        )

    def require(self, path: str) -> Path:
        self.last = self.find(path)
        if not self.last:
            raise self.missing(path)
        return self.last

    def text(self, path: str) -> str:
        return tables.content(self.require(path)).decode("utf-8-sig").replace("\r\n", "\n")

    def json(self, path: str) -> list[Json]:
        """The records of a JSON array or of JSON Lines."""
        return tables.objects(self.text(path))

    def table(self, path: str, delimiter: str = ",", **options: Any) -> list[Json]:
        return tables.keyed(self.text(path), delimiter, **options)

    def members(self, archive: str, pattern: str, choose: Choose = list) -> dict[str, str]:
        """The text of an archive's files that match a glob, in order of name. A local copy may be unpacked.

        `choose` picks from those names, where there are too many files to read.
        """
        for folder in self.folders():
            for depth in range(4):
                if unpacked := sorted(filter(_is_content, folder.glob("*/" * depth + pattern))):
                    self.last = unpacked[0].parent
                    paths = {path.relative_to(folder).as_posix(): path for path in unpacked}
                    return {name: paths[name].read_text("utf-8-sig") for name in choose(list(paths))}
        self.last = self.find(archive)
        if not self.last:
            return {}

        def wanted(names: list[str]) -> list[str]:
            return choose(sorted(name for name in names if Path(name).match(pattern) and _is_content(Path(name))))

        if archive.endswith(".zip"):
            with zipfile.ZipFile(self.last) as zipped:
                return {name: zipped.read(name).decode("utf-8-sig") for name in wanted(zipped.namelist())}
        with tarfile.open(self.last) as tar:
            found = dict.fromkeys(wanted(tar.getnames()), "")
            for member in tar:  # in the archive's own order, as a step back would unpack it from the start
                if member.name in found and (file := tar.extractfile(member)):
                    found[member.name] = file.read().decode("utf-8-sig")
        return found

"""Uploading the bundled models to a Hub namespace."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from emoprobe.errors import UserError
from emoprobe.hub.bundled import BUNDLED, list_bundled_models
from emoprobe.hub.push import check_push, prepare_upload, push
from emoprobe.hub.serialization import export


def publish_bundled_models(
    namespace: str, names: Sequence[str] = (), public: bool = False, dry_run: bool = False
) -> Iterator[str]:
    """Export each bundled model with full weights, and push it to `namespace/name`.

    Args:
        namespace: A Hub user or organization.
        names: Bundled models to publish. Empty selects all.
        public: Create public repositories, or allow pushing to them.
        dry_run: Export and list the files, but send nothing to the Hub.

    Yields:
        A report per model, as it finishes.

    Raises:
        UserError: If a name is not bundled, or the Hub rejects a repository.
    """
    available = list_bundled_models()
    if unknown := set(names) - set(available):
        raise UserError(f"names must be among {', '.join(available)}, got {min(unknown)!r}.")
    repo_ids = {name: f"{namespace}/{name}" for name in names or available}
    if not dry_run:
        for repo_id in repo_ids.values():  # fail before the first upload
            check_push(repo_id, public)
    for name, repo_id in repo_ids.items():
        with TemporaryDirectory() as temp_path:
            directory = Path(temp_path, name)
            export(BUNDLED / name, directory)
            if not dry_run:
                yield f"Pushed {name} to {push(directory, repo_id, public)}"
                continue
            with prepare_upload(directory, name) as files:
                lines = [f"{path.stat().st_size:>15,}  {target}" for target, path in files.items()]
            visibility = "public" if public else "private"
            yield "\n".join([f"Would push {name} to {repo_id} ({visibility}), in bytes:", *lines])

"""Uploading a model directory to the Hub, privately by default."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard
from huggingface_hub.errors import HTTPError, LocalTokenNotFoundError, RepositoryNotFoundError
from huggingface_hub.utils import filter_repo_objects

from emoprobe.configuration import ClassifierConfig, NbsvmConfig
from emoprobe.errors import UserError
from emoprobe.hub.disclosure import aggregate_predictions
from emoprobe.hub.loading import CARD_FILE, METADATA_PATTERNS
from emoprobe.hub.pytorch_loading import load
from emoprobe.hub.remote_code import CODE_PATTERNS, save_remote_code
from emoprobe.hub.serialization import MODEL_FILES, copy_metadata

Token = str | bool | None

# An earlier model's files that transformers would load together with this model's, or instead.
STALE_PATTERNS = (
    *(*MODEL_FILES, *CODE_PATTERNS, *METADATA_PATTERNS),
    *("special_tokens_map.json", "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt"),
    *("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "chat_template.jinja"),
    *("model-*.safetensors", "model.safetensors.index.json", "pytorch_model*.bin*"),
    *("tf_model*.h5*", "flax_model*.msgpack*", "adapter_config.json", "adapter_model.*"),
)


def push(
    folder: str | Path,
    repo_id: str,
    public: bool = False,
    token: Token = None,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    tags: Sequence[str] = (),
) -> str:
    """Upload a model directory in one commit, which also deletes an earlier model's files.

    An existing repository keeps its visibility.

    Args:
        folder: Model directory.
        repo_id: Hub repository id, with or without the owner.
        public: Create a public repository, or allow pushing to one.
        token: Hub token. None uses `HF_TOKEN` or the stored login.
        commit_message: Subject of the commit.
        commit_description: Body of the commit.
        revision: Branch to commit to, created if missing. None selects the main branch.
        create_pr: Open a pull request against `revision` instead.
        tags: Added to the uploaded card.

    Returns:
        The URL of the repository, or of the pull request.

    Raises:
        UserError: If the directory is not a saved model, or the Hub rejects the upload.
    """
    with prepare_upload(Path(folder), Path(repo_id).name, tags) as files, _translate_hub_errors():
        repo_id, hub = check_push(repo_id, public, token), HfApi(token=token)
        url = hub.create_repo(repo_id, private=not public, exist_ok=True)
        if revision and not revision.startswith("refs/pr"):
            hub.create_branch(repo_id, branch=revision, exist_ok=True)
        obsolete = set(hub.list_repo_files(repo_id, revision=revision)) - files.keys()
        stale = filter_repo_objects(sorted(obsolete), allow_patterns=list(STALE_PATTERNS))
        commit = hub.create_commit(
            repo_id,
            [
                *map(CommitOperationDelete, stale),
                *(CommitOperationAdd(name, path) for name, path in files.items()),
            ],
            commit_message=commit_message or "Upload the model",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )
    return commit.pr_url or str(url)


@contextmanager
def prepare_upload(
    directory: Path, name: str, tags: Sequence[str] = ()
) -> Iterator[dict[str, Path]]:
    """Select the files to upload, with the current code, a card, and no per-text data.

    Args:
        directory: Model directory, which is not modified.
        name: Title of the card, if the directory has none.
        tags: Added to the card.

    Yields:
        The local path of each file, by its path in the repository.

    Raises:
        UserError: If the directory is not a saved model, or lists the words of single texts.
    """
    model = load(directory, device="cpu").model  # fails if the model is corrupt
    if not all((directory / each).exists() for each in ("model.safetensors", "tokenizer.json")):
        raise UserError(
            f"{directory} is not in emoprobe's format. Convert it with `emoprobe export`."
        )
    if isinstance(model.config, NbsvmConfig) and model.config.min_text_count < 2:
        raise UserError(
            "This NBSVM model is from an earlier release, and lists every word of its training "
            "texts. Train it again, which drops the words that occur in only one text."
        )
    with TemporaryDirectory() as temp_path:
        staging = Path(temp_path)
        copy_metadata(directory, staging, model.config, name)
        aggregate_predictions(staging)
        if isinstance(model.config, ClassifierConfig):
            save_remote_code(type(model), staging)
        if tags:
            _add_card_tags(staging / CARD_FILE, tags)
        files = {each: directory / each for each in MODEL_FILES} | {
            path.relative_to(staging).as_posix(): path for path in sorted(staging.rglob("*"))
        }
        yield {target: path for target, path in files.items() if path.is_file()}


def _add_card_tags(path: Path, tags: Sequence[str]) -> None:
    card = ModelCard.load(path) if path.exists() else ModelCard("---\n{}\n---\n")
    card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or ()), *tags]))
    card.save(path)


def check_push(repo_id: str, public: bool, token: Token = None) -> str:
    """Check the token and the repository's visibility before an upload.

    Args:
        repo_id: Hub repository id, with or without the owner.
        public: Create a public repository, or allow pushing to one.
        token: Hub token. None uses `HF_TOKEN` or the stored login.

    Returns:
        The repository id, with its owner.

    Raises:
        UserError: If the token is missing or read-only, or the repository is public and `public` is
            False.
    """
    hub = HfApi(token=token)
    with _translate_hub_errors():
        user = hub.whoami()
        repo_id = repo_id if "/" in repo_id else f"{user['name']}/{repo_id}"
        try:
            # Creating a repository as private does nothing to one that exists.
            is_public = not hub.model_info(repo_id).private
        except RepositoryNotFoundError:
            is_public = False
    if ((user.get("auth") or {}).get("accessToken") or {}).get("role") == "read":
        raise UserError(
            "This token can only read. Put one that can write in HF_TOKEN if that is set, "
            "or else give it to `hf auth login`."
        )
    if is_public and not public:
        raise UserError(f"{repo_id} exists and is public. Pass --public to push to it.")
    return repo_id


@contextmanager
def _translate_hub_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except LocalTokenNotFoundError as error:
        raise UserError("Pushing needs a token. Run `hf auth login`, or set HF_TOKEN.") from error
    except (HTTPError, OSError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise UserError(
            f"The Hub could not be reached, or refused the request: {reason}"
        ) from error

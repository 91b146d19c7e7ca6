"""Run git: resolve revisions, and check them out in temporary worktrees."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foreproof.core.errors import InputError


def run_git(directory: Path, *arguments: str) -> str:
    """Return git's stdout. Hooks are disabled, since they assume the main working tree."""
    command = ["git", "-c", f"core.hooksPath={os.devnull}", *arguments]
    try:
        process = subprocess.run(
            command, cwd=directory, capture_output=True, encoding="utf-8", errors="replace"
        )
    except FileNotFoundError:
        raise InputError("git is not installed. Install it, or compare two run directories.") from None
    if process.returncode:
        raise InputError(f"git failed in {directory}: {process.stderr.strip()}")
    return process.stdout.strip()


def resolve_commit(project_directory: Path, name: str) -> str:
    """Return the commit hash of the git revision `name`, or else of the DVC experiment `name`."""
    message = f"{name} is not a run directory, a git revision or a DVC experiment"
    try:
        head_commit = run_git(project_directory, "rev-parse", "HEAD")
    except InputError:
        raise InputError(
            f"{message}, and {project_directory} is not in a git repository with a commit."
        ) from None
    try:
        return run_git(project_directory, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except InputError:
        refs = run_git(
            project_directory, "for-each-ref", "--format=%(refname) %(objectname)", "refs/exps/*/*/*"
        )
    commits_by_ref = {
        ref: commit for ref, commit in map(str.split, refs.splitlines()) if ref.endswith(f"/{name}")
    }
    if experiment_on_head := commits_by_ref.get(f"refs/exps/{head_commit[:2]}/{head_commit[2:]}/{name}"):
        return experiment_on_head
    if len(commits_by_ref) > 1:
        commits = ", ".join(commit[:7] for commit in commits_by_ref.values())
        raise InputError(f"Several experiments are named {name}. Pass one of their commits: {commits}.")
    if not commits_by_ref:
        raise InputError(f"{message}. See `git branch -a` and `dvc exp list -A`, or `git fetch` it.")
    return commits_by_ref.popitem()[1]


def is_ancestor(directory: Path, commit: str, descendant: str) -> bool:
    return not run_git(directory, "rev-list", "--max-count=1", f"{descendant}..{commit}")


@contextmanager
def create_worktree(project_directory: Path, commit: str) -> Iterator[Path]:
    """Check out `commit` in a temporary worktree, and yield the project's directory within it."""
    with tempfile.TemporaryDirectory(prefix="foreproof-") as temporary_directory:
        root = Path(temporary_directory).resolve() / "tree"
        run_git(project_directory, "worktree", "add", "--detach", str(root), commit)
        try:
            yield root / run_git(project_directory, "rev-parse", "--show-prefix")
        finally:
            run_git(project_directory, "worktree", "remove", "--force", str(root))


def create_detached_commit(worktree: Path, *paths: str) -> str:
    """Commit the index of `worktree` plus the current contents of `paths`, and move no ref."""
    run_git(worktree, "add", "--force", "--", *paths)
    identity_options = ("-c", "user.name=foreproof", "-c", "user.email=foreproof@localhost")
    tree_hash = run_git(worktree, "write-tree")
    return run_git(worktree, *identity_options, "commit-tree", "--no-gpg-sign", "-m", "Results", tree_hash)

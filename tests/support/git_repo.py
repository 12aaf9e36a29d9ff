"""A real git repository to test on."""

import os
import subprocess


class GitRepo:
    """Creates an empty git repository at `path`, whose commits have a fixed author and are one day apart."""

    def __init__(self, path):
        self.path = path
        self.commits = 0
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        """Run a git command in the repository, and return its output."""
        date = f"{1_750_000_000 + self.commits * 86_400} +0000"
        people = {
            f"GIT_{who}_{what}": value
            for who in ("AUTHOR", "COMMITTER")
            for what, value in (("NAME", "Ada"), ("EMAIL", "ada@example.com"), ("DATE", date))
        }
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=os.environ | people, capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change things"):
        """Write `files`, commit the whole work tree, and return the commit's id."""
        self.write(files)
        self.commits += 1
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

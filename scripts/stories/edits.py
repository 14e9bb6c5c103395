"""Changes to files, which the user and the teammates make alike."""

from scripts.stories.repository import files_in, tokens_in

SHARED = ["one", "two", "src/three", "src/four"]
SECRET = ".env"


def edit(story, author, folder):
    files = files_in(folder)
    existing = [path for path in files if path not in (SECRET, ".gitignore")]
    kind = story.pick({"create": 8, "append": 4, "overwrite": 4, "delete": 2, "rename": 1, "secret": 1})
    fresh = f"{story.random.choice(['', 'src/', 'docs/'])}{author}{story.step}x{story.random.randrange(1000)}"
    if kind == "secret":
        story.ledger.secrets.add(write(story, author, folder, SECRET, keep=True))
        return
    if kind == "create" or not existing:
        write(story, author, folder, fresh)
        return
    path = story.random.choice(existing)
    if kind == "rename":
        story.tell(f"{author} renames {path} to {fresh}")
        if author != "user":
            story.ledger.kept_by_teammate |= tokens_in(files[path])
        story.box.write(folder / fresh, files[path])
        (folder / path).unlink()
    elif kind == "delete":
        # A deletion has no content, so a new file goes with it and shows where it has arrived.
        token = story.ledger.new_token(author, replaces=tokens_in(files[path]))
        story.tell(f"{author} deletes {path}, and writes {token} in {fresh}")
        (folder / path).unlink()
        story.box.write(folder / fresh, f"{token}\n")
    else:
        write(story, author, folder, path, keep=kind == "append")


def write(story, author, folder, path, keep=False):
    old = files_in(folder).get(path, "")
    if keep:
        token = story.ledger.new_token(author)
        story.tell(f"{author} appends {token} to {path}")
        story.box.write(folder / path, f"{old}{token}\n")
    else:
        token = story.ledger.new_token(author, replaces=tokens_in(old))
        story.tell(f"{author} writes {token} as {path}")
        story.box.write(folder / path, f"{token}\n")
    return token

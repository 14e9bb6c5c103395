"""The user's git settings, hooks and signing program. Each story picks some."""

PREFERENCES = {
    "status.showUntrackedFiles": "no",
    "core.ignoreStat": "true",
    "core.abbrev": "4",
    "color.ui": "always",
    "merge.ff": "false",
    "merge.autoStash": "true",
    "merge.verifySignatures": "true",
    "merge.renames": "false",
    "merge.conflictStyle": "diff3",
    "branch.main.mergeOptions": "--squash",
    "branch.autoSetupMerge": "always",
    "pull.twohead": "ours",
    "rerere.enabled": "true",
    "diff.noprefix": "true",
    "diff.external": "false",
    "commit.cleanup": "strip",
    "log.showSignature": "true",
    "format.pretty": "oneline",
}
# These decide what is on the disk, so the story's own git must follow them too.
FORMATS = {
    "core.splitIndex": "true",
    "core.untrackedCache": "true",
    "core.autocrlf": "true",
    "core.logAllRefUpdates": "false",
    "index.version": "4",
}
HOOKS = {
    "pre-commit": "test ! -e {veto}",
    "commit-msg": 'echo "Reviewed: yes" >> "$1"; test ! -e {veto}',
    "post-commit": "exit 1",
}
SIGNER = """#!/bin/sh
cat >/dev/null
test ! -e {veto} || exit 1
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'
"""


def configure(story):
    box = story.box
    preferences = {"user.name": "The User", "user.email": "user@example.com"}
    preferences |= _some(story, PREFERENCES)
    if story.signs:
        signer = box.write(box.bin / "sign", SIGNER.format(veto=story.veto), executable=True)
        preferences |= {"commit.gpgSign": "true", "gpg.program": str(signer)}
    for key, value in preferences.items():
        story.repo.git("config", "--file", box.home / ".gitconfig", key, value)
    formats = _some(story, FORMATS)
    for key, value in formats.items():
        story.repo.git("config", key, value)
    hooks = _some(story, HOOKS)
    for name, script in hooks.items():
        box.write(f".git/hooks/{name}", f"#!/bin/sh\n{script.format(veto=story.veto)}\n", executable=True)
    story.tell(f"settings: {preferences | formats}, hooks: {list(hooks)}")


def _some(story, choices):
    return {key: value for key, value in choices.items() if story.chance(0.2)}

"""What a member may do.

`policy` is the way in. It holds a call against the `rulebook` and the member's `paths`. A shell command goes on to
`commands`, which takes it apart with `shell` and asks `looking` whether each part only reads.
"""

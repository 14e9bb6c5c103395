"""How each kind of member starts and is woken. The table of runtimes is in `base/traits.py`."""

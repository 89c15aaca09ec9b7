"""Label formats, one a module. To add one, write `recognises` and `read` and list it in `registry.py`."""

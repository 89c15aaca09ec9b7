"""Boxes, outlines and masks, read and exported.

`collect` runs the `formats` over the label files, `scene_claims` pins what they say to scenes, and
`assembly` makes each scene's `Labels`. `exporting` writes results through the same formats.
"""

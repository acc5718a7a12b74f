"""`step.py --published`: training steps, a preview and encoding, with models of their published sizes."""

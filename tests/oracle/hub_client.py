"""Usage: hub_client.py REPOSITORY FILE... Has huggingface_hub find or fetch each file, and prints where."""

import sys

from huggingface_hub import hf_hub_download, scan_cache_dir

for name in sys.argv[2:]:
    print(hf_hub_download(sys.argv[1], name))
if warnings := scan_cache_dir().warnings:
    sys.exit(f"the cache is not in order: {warnings}")

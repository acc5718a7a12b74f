"""VideoMAE with a batch that suits a GPU."""

from pathlib import Path

from transformers.models.videomae.modeling_videomae import VideoMAELayer

from peers import mae


class VitB(mae.Peer):
    batch = 64
    regions = (VideoMAELayer,)

    @classmethod
    def prepare(cls, folder: Path, sparse: bool = False) -> dict[str, object]:
        """The model is small enough to be written in full for a rehearsal too."""
        return super().prepare(folder)


class Small(VitB):
    batch = 2
    sizes = {
        "hidden_size": 128,
        "num_attention_heads": 2,
        "intermediate_size": 512,
        "num_hidden_layers": 2,
        "decoder_hidden_size": 64,
        "decoder_num_attention_heads": 1,
        "decoder_intermediate_size": 256,
        "decoder_num_hidden_layers": 1,
    }

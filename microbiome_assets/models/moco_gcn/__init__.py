"""MOCO-GCN: co-trained graph convolutional networks."""

from microbiome_assets.models.moco_gcn.model import MocoGCN

__all__ = ["MocoGCN"]

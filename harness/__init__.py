"""Runs the NVIDIA GPU Operator upgrade matrix and judges what GPU pods see."""

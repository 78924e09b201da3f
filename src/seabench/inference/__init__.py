"""Detectors and segmenters on ONNX Runtime."""

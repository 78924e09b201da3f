"""Opening and running an ONNX file, in this process or confined to a child."""

"""Optimises a graph for the CPU that this process sees: `python lay_out.py FOLDER GRAPH`.

It may run under an emulator, so it imports neither torch nor torchcdk. It writes `tuned.ort`, the
same graph before its layout as `plain.onnx`, and the tuned one's answers to each `inputs-N.npz`.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import GraphOptimizationLevel


def _optimised(graph: str, target: Path, level: GraphOptimizationLevel) -> object:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def main(folder: Path, graph: str) -> None:
    _optimised(graph, folder / "plain.onnx", GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    session: onnxruntime.InferenceSession = _optimised(
        graph, folder / "tuned.ort", GraphOptimizationLevel.ORT_ENABLE_ALL
    )
    for file in sorted(folder.glob("inputs-*.npz")):
        names = (value.name for value in session.get_inputs())
        outputs = session.run(None, dict(zip(names, np.load(file).values(), strict=True)))
        np.savez(file.with_name(file.name.replace("inputs", "outputs")), *outputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

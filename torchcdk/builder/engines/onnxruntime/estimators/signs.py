"""A file does not name the options that its converter got wrong, but some leave signs in its trees.

No sign is proof, so each is a doubt, and the trees stay as they are.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper

from torchcdk.builder.engines.onnxruntime.estimators.mender import Mender
from torchcdk.builder.engines.onnxruntime.estimators.trees import as_targets
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute
from torchcdk.builder.engines.onnxruntime.session import threadless_session
from torchcdk.doubts import Doubt
from torchcdk.model_files.estimator.columns import forgets_gaps
from torchcdk.model_files.estimator.graph import ML, TREES, attributes, is_sklearns, is_xgboosts

_PROBES = 256
_CLEARLY_MORE = 1.3


def weigh(mender: Mender) -> None:
    for node in (one for one in mender.graph.node if one.op_type in TREES):
        for fault in _faults(mender, node):
            mender.doubts.append(Doubt("converter_fault", f"{mender.name} seems to be {fault}"))


def _faults(mender: Mender, node: NodeProto) -> Iterator[str]:
    given = attributes(node)
    if "nodes_values" not in given:
        return
    if _has_lost_categories(mender, node):
        yield (
            "a HistGradientBoosting model with categorical features, whose splits its converter "
            "writes as a threshold of 0. Encode them in a pipeline, and train with "
            "`categorical_features=None`."
        )
    if "class_weights" not in given:
        return
    classes, transform = len(set(given["class_ids"].ints)), attribute(node, "post_transform")
    bases = attribute(node, "base_values", [])
    is_softmax = transform == b"SOFTMAX" and classes > 1
    if is_softmax and not bases and not is_xgboosts(node) and _starts_at_odds(node, classes):
        yield (
            "a LightGBM model of `multiclassova`, whose converter gives it a softmax in place of "
            'a sigmoid for each class. Train with `objective="multiclass"`.'
        )
    if not is_xgboosts(node):
        return
    has_chances = bases and all(0 < base < 1 for base in bases)
    if classes > 2 and _has_runs_of_one_class(node, classes):
        yield (
            "an XGBRFClassifier, or to have `num_parallel_tree`, whose trees its converter deals "
            "to the wrong classes. Train an XGBClassifier without that option."
        )
    if classes == 2 and is_softmax and has_chances:
        yield (
            "an XGBoost classifier of two labels, or with `num_parallel_tree`, whose trees its "
            "converter takes for those of two classes. Train a model for each label, without "
            "that option. One of `multi:softprob` with two classes looks the same, and is right."
        )
    if transform == b"LOGISTIC" and has_chances and _leaves(node, 0).tolist() == [0]:
        yield (
            "an XGBoost classifier whose first tree is empty, for which its converter writes a "
            "wrong base score. Train with a lower `gamma` or `reg_alpha`, or with another seed."
        )


def _has_lost_categories(mender: Mender, node: NodeProto) -> bool:
    """That model puts such features first."""
    if not is_sklearns(mender.model, node) or forgets_gaps(mender.model, node):
        return False
    features, thresholds = _splits(node, b"BRANCH_LEQ")
    return bool(features.size) and not thresholds[features == features.min()].any()


def _splits(node: NodeProto, *modes: bytes) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    given = attributes(node)
    chosen = np.array([mode in modes for mode in given["nodes_modes"].strings])
    features, thresholds = given["nodes_featureids"].ints, given["nodes_values"].floats
    return np.array(features)[chosen], np.array(thresholds, np.float32)[chosen]


def _leaves(node: NodeProto, tree: int) -> NDArray[np.float64]:
    given = attributes(node)
    return np.compress(np.equal(given["class_treeids"].ints, tree), given["class_weights"].floats)


def _starts_at_odds(node: NodeProto, classes: int) -> bool:
    """LightGBM adds a start to each class's first tree, so that lies between the tree's leaves.

    It is the logarithm of the class's share for a softmax, and of its odds for a sigmoid.
    """
    first = [_leaves(node, tree) for tree in range(classes)]
    if not all(leaves.size for leaves in first):
        return False
    least, most = np.exp(np.clip([(one.min(), one.max()) for one in first], -50, 50)).T
    fits_odds = (least / (1 + least)).sum() < 1.001 and (most / (1 + most)).sum() > 0.999
    return bool(fits_odds and least.sum() > 1.01)


def _has_runs_of_one_class(node: NodeProto, classes: int) -> bool:
    """A class's trees agree with each other, so their sum is largest if they are dealt rightly."""
    scores = _tree_scores(node)
    rounds = len(scores) // classes

    def agreement(run: int) -> float:
        dealt = scores[: rounds * classes].reshape(-1, classes, run, _PROBES)
        return float(np.square(dealt.sum((0, 2))).sum())

    runs = [run for run in range(2, rounds + 1) if rounds % run == 0]
    return bool(runs) and max(map(agreement, runs)) > _CLEARLY_MORE * agreement(1)


def _tree_scores(node: NodeProto) -> NDArray[np.float32]:
    """What each tree gives, less its mean, for rows that are drawn from the thresholds."""
    features, thresholds = _splits(node, b"BRANCH_LT", b"BRANCH_EQ")
    random, rows = np.random.default_rng(0), np.zeros((_PROBES, features.max() + 1), np.float32)
    for feature in np.unique(features):
        rows[:, feature] = random.choice(thresholds[features == feature], _PROBES)
    rows = np.where(random.random(rows.shape) < 0.5, rows, np.nextafter(rows, np.float32(-np.inf)))

    trees = attribute(node, "class_treeids")
    each = helper.make_node(
        TREES[1], ["rows"], ["scores"], domain=ML, n_targets=max(trees) + 1, target_ids=trees
    )
    each.attribute.extend(
        one for one in as_targets(node) if one.name not in ("target_ids", "base_values")
    )
    ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ("rows", "scores")]
    graph = helper.make_graph([each], "trees", ends[0], ends[1])
    opsets = [helper.make_opsetid("", 9), helper.make_opsetid(ML, 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    [scores] = threadless_session(model.SerializeToString()).run(None, {"rows": rows})
    return np.asarray(scores - scores.mean(0)).T

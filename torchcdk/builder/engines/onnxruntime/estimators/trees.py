"""Where boosted trees, as they are converted or as ONNX Runtime runs them, answer wrongly."""

from copy import copy

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, helper

from torchcdk.builder.engines.onnxruntime.estimators.mender import Mender
from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.model_files.estimator.graph import ML, TREES, attributes, is_xgboosts

_ASSUMED_TREES = 100


def mend(mender: Mender) -> None:
    mender.replace(_average_regressor, "Div")
    mender.replace(_average_classifier, "Concat")
    mender.replace(_share_out_targets, "TreeEnsembleRegressor")
    mender.replace(_two_classes, "TreeEnsembleClassifier")


def _tree_count(node: NodeProto) -> int:
    return len(set(attributes(node)["nodes_treeids"].ints))


def _divides_a_forest(node: NodeProto | None, draft: Draft) -> bool:
    """The converter takes every LightGBM random forest for one of 100 trees."""
    if node is None or not node.input[1].startswith("denominator"):
        return False
    divisor = draft.scope.constant(node.input[1])
    return divisor is not None and np.array_equal(divisor, _ASSUMED_TREES)


def _average_regressor(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    count = _trees_summed(node.input[0], draft) if _divides_a_forest(node, draft) else 0
    return draft.again(node.input[0], draft.constant(count, TensorProto.FLOAT)) if count else None


def _trees_summed(name: str, draft: Draft) -> int:
    """The converter's `split` spreads them over several nodes."""
    if trees := draft.scope.maker(name, *TREES):
        return _tree_count(trees)
    step = draft.scope.maker(name, "Cast", "Sum")
    return sum(_trees_summed(one, draft) for one in step.input) if step else 0


def _average_classifier(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    """There it also divides the probability, in place of the trees' sum."""
    division = draft.scope.maker(node.input[-1], "Div")
    column = division and draft.scope.maker(division.input[0], "ArrayFeatureExtractor")
    trees = column and draft.scope.maker(column.input[0], "TreeEnsembleClassifier")
    if not trees or not _divides_a_forest(division, draft):
        return None
    given = attributes(trees)
    rounds = _tree_count(trees) / len(set(given["class_ids"].ints))
    given["class_weights"].floats[:] = [one / rounds for one in given["class_weights"].floats]
    return draft.op("Identity", trees.output[1])


def _share_out_targets(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    """The converter gives all of XGBoost's trees to the first target."""
    given, count = attributes(node), attribute(node, "n_targets", 1)
    if count == 1 or any(given["target_ids"].ints) or not is_xgboosts(node):
        return None
    given["target_ids"].ints[:] = [tree % count for tree in given["target_treeids"].ints]
    mender.doubts.append(
        Doubt(
            "converter_fault",
            f"{mender.name} has {count} targets, but its converter gave every tree to the first. "
            "The build deals them out in turn, which is right unless the model stopped early or "
            "has `num_parallel_tree`. Compare a few rows with `predict`.",
        )
    )
    return None


def _two_classes(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    """For two classes, ONNX Runtime guesses what the trees' sum means. It skips the sigmoid if no
    leaf is negative, and mixes up two sums that each have a base. So the graph spells it out."""
    given, transform = attributes(node), attribute(node, "post_transform")
    labels = attribute(node, "classlabels_strings") or attribute(node, "classlabels_int64s")
    scored, bases = set(given["class_ids"].ints), attribute(node, "base_values", [])
    if len(labels) != 2:
        return None
    if len(scored) > 2 and is_xgboosts(node):
        raise BuildError(
            f"{mender.name} is an XGBoost classifier of several labels, or with "
            "`num_parallel_tree`, whose trees its converter takes for those of different classes. "
            "Train a model for each label, without that option."
        )
    is_one_sum = transform == b"LOGISTIC" and scored == {0} and len(bases) < 2
    if not is_one_sum and not (transform == b"SOFTMAX" and scored == {0, 1}):
        return None

    regressor = NodeProto(input=node.input, output=["sums"], attribute=as_targets(node))
    [sums] = draft.like(regressor, kind="TreeEnsembleRegressor", domain=ML, n_targets=len(scored))
    if is_one_sum:
        sums = draft.op("Mul", sums, draft.constant([0, 1], TensorProto.FLOAT))
    kind = TensorProto.STRING if isinstance(labels[0], bytes) else TensorProto.INT64
    classes = draft.op("Constant", value=helper.make_tensor("classes", kind, [2], labels))
    best = draft.op("ArgMax", sums, axis=1, keepdims=0)
    label = draft.op("ArrayFeatureExtractor", classes, best, domain=ML)
    return draft.op("Reshape", label, draft.long([-1])), draft.op("Softmax", sums, axis=1)


def as_targets(node: NodeProto) -> list[AttributeProto]:
    """A classifier's trees, as a regressor's attributes."""
    kept = [
        copy(one) for one in node.attribute if not one.name.startswith(("classlabels", "post_"))
    ]
    for one in kept:
        one.name = one.name.replace("class_", "target_")
    return kept

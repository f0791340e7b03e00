"""Run by a Python that has real MXNet: saves checkpoints with random weights, and their outputs.

Usage: mxnet_models.py FOLDER NAME...
"""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet.gluon.model_zoo import vision

S = mx.sym
SIDES = {"alexnet": 67, "squeezenet": 224, "densenet": 224, "inception": 299}


def legacy(x):
    """The layers of CaffeNet, NiN, Inception-BN and ResNeXt, as the Model Server's zoo has them."""
    x = S.BatchNorm(S.identity(x), name="bn_data")
    x = S.Convolution(x, kernel=(3, 3), num_filter=8, stride=(2, 1), workspace=256)
    x = S.LRN(S.Activation(x, act_type="relu"), nsize=5, alpha=0.3)
    x = S.Pooling(x, kernel=(3, 3), stride=(2, 2), pool_type="max", pooling_convention="full")
    y = S.Convolution(x, kernel=(3, 3), num_filter=8, num_group=2, pad=(2, 2), dilate=(2, 2))
    y = S.BatchNorm(y, fix_gamma=False, eps=2e-5, momentum=0.9)
    mean = {"kernel": (3, 3), "pad": (1, 1), "pool_type": "avg"}
    x = S.ElementWiseSum(x + y, S.Pooling(x, **mean), S.Pooling(y, count_include_pad=False, **mean))
    x = S.Concat(S.broadcast_add(x, S.Pooling(y, kernel=(1, 1), global_pool=True)), S.relu(y))
    x = S.Pooling(x, kernel=(3, 3), stride=(2, 2), pool_type="avg", pooling_convention="full")
    x = S.Activation(S.FullyConnected(S.Dropout(x), num_hidden=16), act_type="tanh")
    return S.SoftmaxOutput(S.FullyConnected(x, num_hidden=5, no_bias=True), name="softmax")


def softmaxes(x):
    x = S.Convolution(x, kernel=(1, 1), num_filter=4, no_bias=True)
    heads = [S.SoftmaxOutput(x, **{key: True}) for key in ("multi_output", "preserve_shape")]
    heads += [S.softmax(x), S.softmax(x, axis=2)]
    heads += [S.SoftmaxActivation(x, mode="channel"), S.SoftmaxActivation(S.Flatten(x))]
    heads += [S.Activation(S.FullyConnected(x, num_hidden=3, flatten=False), act_type="sigmoid")]
    return S.Group(heads)


def network(name):
    if name == "small_densenet":
        return vision.DenseNet(8, 4, [2, 2, 2, 2], classes=10)
    if name == "small_vgg":
        return vision.VGG([1, 1, 2, 2, 2], [4, 8, 8, 8, 8], classes=10, batch_norm=True)
    if name.startswith("small_resnet"):
        version = int(name[-1]) - 1
        block = vision.resnet.resnet_block_versions[version]["bottle_neck"]
        return vision.resnet.resnet_net_versions[version](block, [2, 1], [8, 16, 32], classes=10)
    return globals().get(name) or vision.get_model(name, classes=10)


def drawn(name, shape, random):
    """At scales that let the input still show in the output of a deep network."""
    if name.endswith(("gamma", "_var")):
        return random.uniform(0.7, 1.3, shape)
    if name.endswith("weight"):
        return random.standard_normal(shape, np.float32) * (1.5 / np.prod(shape[1:])) ** 0.5
    return random.normal(0, 0.1, shape)


def save(folder, name):
    random = np.random.default_rng(0)
    symbol = network(name)(S.var("data"))
    side = next((side for family, side in SIDES.items() if family in name), 35)
    run = symbol.simple_bind(mx.cpu(), grad_req="null", data=(2, 3, side, side))
    args = {k: v for k, v in run.arg_dict.items() if k != "data" and not k.endswith("label")}
    for key, array in {**args, **run.aux_dict}.items():
        array[:] = drawn(key, array.shape, random)
    pixels = random.integers(0, 256, (2, 3, side, side)).astype(np.float32)
    data = pixels if name == "legacy" else pixels / 64 - 2
    if name == "legacy":
        run.aux_dict["bn_data_moving_mean"][:] = 128
        run.aux_dict["bn_data_moving_var"][:] = 64**2
    mx.model.save_checkpoint(str(folder / name), 0, symbol, args, run.aux_dict)
    outputs = run.forward(is_train=False, data=data)
    np.savez(folder / f"{name}.npz", data, *(output.asnumpy() for output in outputs))


if __name__ == "__main__":
    for model in sys.argv[2:]:
        save(Path(sys.argv[1]), model)

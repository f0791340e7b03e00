# DETR trained on COCO (Apache-2.0): a photo in, the boxes of 80 kinds of object out.
source: hf://facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
name: detector
# DETR's own examples use this. At 0.5 it often lists an object twice.
threshold: 0.9
# In 16 bits some of its scores move by 0.03. The build would find that out, but more slowly.
quantize: none

handler: image_classifier
name: resnet18
export: export.py
# ImageNet-1k's class names, as the config.json of microsoft/resnet-50 (Apache-2.0) lists them.
labels: labels.txt

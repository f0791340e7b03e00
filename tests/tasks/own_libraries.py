"""What transformers and timm themselves answer, given a model's folder and some photos."""

from tests.support.builder_python import run_in_builder

SCRIPT = """
    import json, sys, torch, transformers
    from PIL import Image, ImageOps

    task, folder, *files = sys.argv[1:]
    photos = [ImageOps.exif_transpose(Image.open(file)).convert("RGB") for file in files]
    torch.set_grad_enabled(False)
    if task == "timm":
        import timm

        model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        print(json.dumps([model(prepare(one)[None])[0].softmax(0).tolist() for one in photos]))
        sys.exit()
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    model = getattr(transformers, f"AutoModel{task}").from_pretrained(folder, use_kernels=False)

    def answer(photo):
        result, sizes = model(**processor(photo, return_tensors="pt")), [photo.size[::-1]]
        if task == "ForObjectDetection":
            [found] = processor.post_process_object_detection(result, 0.5, sizes)
            parts = found["labels"][:, None], found["scores"][:, None], found["boxes"]
            return torch.cat(parts, 1)[found["scores"].argsort(descending=True)]
        if task == "ForSemanticSegmentation":
            return processor.post_process_semantic_segmentation(result, sizes)[0]
        return result.logits[0].softmax(0) if task else result.pooler_output[0]

    print(json.dumps([answer(photo).tolist() for photo in photos]))
"""


def own_answers(task, folder, files):
    return run_in_builder(SCRIPT, task, folder, *files)

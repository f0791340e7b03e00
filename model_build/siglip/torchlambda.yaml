# Both halves of SigLIP (Apache-2.0): a text or a photo in, a vector in their shared space out.
handler: multimodal_embedder
source: hf://google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
name: siglip

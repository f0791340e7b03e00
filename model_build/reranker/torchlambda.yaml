# A cross-encoder trained on MS MARCO (Apache-2.0): a query and texts in, the best texts first.
source: hf://cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a
name: reranker
